"""What is said of a session is what happens when Python runs it with a gate that fails."""

import os
import subprocess
import sys
from textwrap import indent

import pytest

from skewguard.config import Config
from skewguard.optouts.pipelines import loading

RUN = "subprocess.run(['skewguard', 'gate', '--fail-on-skew'])"
HANDLERS = [
    "sys.exit('unsafe')",
    "sys.exit(3)",
    "sys.exit(0)",
    "sys.exit()",
    "raise",
    "raise SystemExit(0)",
    "raise SystemExit('unsafe')",
    "s.error('unsafe')",
    "logging.error('unsafe')",
    "s.log('raise the alarm')",
]
AFTERWARDS = [
    "s.log(done.returncode)",
    "return done.returncode",
    "done.check_returncode()",
    "assert done.returncode == 0",
    "sys.exit(done.returncode)",
    "if done.returncode:\n    s.error('unsafe')",
    "if done.returncode:\n    logging.error('unsafe')",
    "if done.stdout:\n    s.error('unsafe')",
    "bad = []\nif done.returncode:\n    bad.append(1)\nif bad:\n    s.error('unsafe')",
    "code = done.returncode\nprint(code)",
]
BODIES = [
    *(f"try:\n    {RUN[:-1]}, check=True)\nexcept Exception:\n    {one}" for one in HANDLERS),
    *(f"done = {RUN}\n{one}" for one in AFTERWARDS),
    f"print({RUN}.returncode)",
    f"if {RUN}.returncode:\n    s.log('unsafe')",
    f"if {RUN}.returncode:\n    s.error('unsafe')",
]
# As much of nox as these need: `error` raises, and what a session returns is ignored.
START = """\
import logging, subprocess, sys, types
def session(function):
    function(types.SimpleNamespace(log=print, error=sys.exit))
"""


@pytest.mark.skipif(os.name == "nt", reason="the failing gate is a shell script")
@pytest.mark.parametrize("body", BODIES)
def test_a_gate_is_masked_if_its_session_succeeds(tmp_path, body):
    gate = tmp_path / "skewguard"
    gate.write_text("#!/bin/sh\nexit 3\n")
    gate.chmod(0o755)
    noxfile = f"{START}@session\ndef safety(s):\n{indent(body, '    ')}\n"
    done = subprocess.run([sys.executable, "-Sc", noxfile], env={"PATH": str(tmp_path)})
    (step,) = loading.commands_in(noxfile.encode(), "noxfile.py", Config("", ()))
    assert bool(step.masked_by) == (done.returncode == 0)
