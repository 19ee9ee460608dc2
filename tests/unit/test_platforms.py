"""Processes, locks and paths. None of this needs git, so it also runs under wine."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from skewguard.adoption import origin
from skewguard.base import windows
from skewguard.base.errors import CannotCheck
from skewguard.repo import disk, locks
from skewguard.running import launching
from support.posix import IS_WINDOWS

windows_only = pytest.mark.skipif(not IS_WINDOWS, reason="needs Windows")
WORDS = ["a,b", "x&echo>ran", "a|b", "(c)", "^", "two words", "", "wow!", "a b\\", "k=v"]


def launch(*command, folder=None, **variables):
    return launching.launch(command, folder, variables, keeps_stdout=False)


def test_a_batch_file_is_found_and_its_arguments_are_quoted(tmp_path, monkeypatch):
    for name in ("promptfoo", "promptfoo.cmd"):
        (tmp_path / name).touch()
    monkeypatch.setenv("PATH", str(tmp_path))
    line = windows.startable(["promptfoo", "eval", "a&b", "c d\\"], None)
    assert "promptfoo.cmd" in line and line.endswith(r' eval "a&b" "c d\\""')


@pytest.mark.parametrize("word", ["%PATH%", 'a"&b', "a\nb"])
def test_what_cmd_cannot_quote_is_refused(word):
    with pytest.raises(CannotCheck, match="would act on"):
        windows.batch_line(["promptfoo.cmd", word])


@windows_only
@pytest.mark.parametrize("name", ["harness", "./my tools/harness"])
def test_arguments_reach_the_program_behind_a_batch_file(tmp_path, monkeypatch, name):
    tools = tmp_path / "my tools"
    tools.mkdir()
    (tmp_path / "h.py").write_text("import json, sys; json.dump(sys.argv[1:], open('got', 'w'))")
    (tools / "harness.cmd").write_text(f'@"{sys.executable}" h.py %*\n@exit /b 7\n')
    monkeypatch.setenv("PATH", str(tools), prepend=os.pathsep)
    assert launch(name, *WORDS, folder=str(tmp_path)) == (7, False)
    assert json.loads((tmp_path / "got").read_text()) == WORDS
    assert not (tmp_path / "ran").exists()


@windows_only
def test_ctrl_c_lets_the_harness_end_and_counts_as_an_interruption(monkeypatch):
    wait = subprocess.Popen.wait

    def interrupted(child):
        signal.raise_signal(signal.SIGINT)
        return wait(child)

    monkeypatch.setattr(subprocess.Popen, "wait", interrupted)
    assert launch(sys.executable, "-c", "raise SystemExit(5)") == (5, True)


@windows_only
def test_a_harness_that_ctrl_c_ended_was_killed():
    assert launch(sys.executable, "-c", "import os; os._exit(0xC000013A - 2**32)") == (130, True)


def test_a_child_holds_the_lock_that_it_inherits(tmp_path):
    path = str(tmp_path / "löck")
    lock = locks.take(path)
    assert locks.is_held(path)
    os.set_inheritable(lock, True)
    command = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, close_fds=False):
        os.close(lock)
        assert locks.is_held(path)
    assert not locks.is_held(path)


def test_a_lock_can_be_deleted_while_it_is_held(tmp_path):
    with locks.held(str(tmp_path / "lock")):
        (tmp_path / "lock").unlink()
    assert not list(tmp_path.iterdir())


def test_a_write_waits_for_a_reader_to_let_go(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    threading.Timer(0.1, path.open().close).start()
    disk.write_file(str(path), "file", b"new")
    assert path.read_bytes() == b"new"


def test_a_read_only_file_is_copied(tmp_path):
    (tmp_path / "a").write_bytes(b"results")
    (tmp_path / "a").chmod(0o444)
    disk.copy_file(str(tmp_path / "a"), str(tmp_path / "b"))
    assert (tmp_path / "b").read_bytes() == b"results"


def test_a_file_url_is_a_path(tmp_path):
    folder = Path(tmp_path, "two words")
    assert origin.local_path(folder.as_uri()) == folder.as_posix()
    assert origin.local_path("file://server/share/x") == "//server/share/x"
