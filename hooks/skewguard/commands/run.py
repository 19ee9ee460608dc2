"""Checks lockstep, runs a harness, and binds the results that it writes to both hashes.

The harness gets SKEWGUARD_CORPUS_HASH and SKEWGUARD_ORACLE_HASH, and its exit status is returned.
Example: skewguard run --subject model-7 -- pytest --junitxml results/junit.xml
"""

import os
import signal
import subprocess
from argparse import REMAINDER, Namespace
from collections.abc import Sequence
from contextlib import suppress

from skewguard.base import progress
from skewguard.base.errors import CannotCheck
from skewguard.base.findings import Finding
from skewguard.base.patterns import Pattern
from skewguard.base.report import FINDINGS, Report
from skewguard.base.wording import some
from skewguard.commands import Parser, filled
from skewguard.config import RUN_MANIFEST_SUFFIX
from skewguard.config.context import Context, one_suite
from skewguard.gate import results_files, run_manifest
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo.disk import write_file
from skewguard.routes import judging

_FORWARDED = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
_KILLED_BY = 128  # a shell exits with this plus the signal


def add_arguments(parser: Parser) -> None:
    parser.add_argument(
        "--results", action="append", default=[], metavar="PATH", help="default: gate.results"
    )
    parser.add_argument("--subject", type=filled, metavar="TEXT", help="the system under test")
    parser.add_argument("command", nargs=REMAINDER, metavar="-- COMMAND", help="the harness")


def execute(args: Namespace, context: Context) -> Report:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise CannotCheck("name the harness after --, as in: skewguard run -- pytest")
    state = _state(context)
    patterns = [
        Pattern(context.repo.from_root(path)) for path in args.results
    ] or state.suite.results
    if not patterns:
        raise CannotCheck("pass --results, or set gate.results", state.config.path)
    if skew := judging.skew(context, state):
        summary = "The corpus and its oracle are out of lockstep, so the harness was not started."
        return Report(summary, FINDINGS, skew, advice=judging.skew_advice(context, state, skew))

    hashes, before = _hashes(state), _stamps(context, patterns)
    exported = dict(zip(("SKEWGUARD_CORPUS_HASH", "SKEWGUARD_ORACLE_HASH"), hashes, strict=True))
    status, was_killed = _run(command, context.folder, {**os.environ, **exported})
    if was_killed:
        return Report("The harness was killed, so nothing was bound.", status)
    if moved := _moved(context, state):
        return Report("Nothing was bound.", FINDINGS, [moved])
    written = [
        path for path, stamp in _stamps(context, patterns).items() if stamp != before.get(path)
    ]
    if not written:
        raise CannotCheck(
            f"the harness exited with {status} and wrote no results here", patterns[0].path
        )
    disk = results_files.Disk(context.repo)
    for path in written:
        binding = run_manifest.render(disk.open(path), state.suite.name, args.subject, *hashes)
        beside = path + RUN_MANIFEST_SUFFIX
        write_file(context.repo.on_disk(beside), beside, binding)
    return Report(
        f"Bound {some(written)} to this corpus and oracle.", status, data={"bound": written}
    )


def _state(context: Context) -> SuiteState:
    snapshot = context.worktree()
    states = context.states(snapshot, context.config(snapshot))
    return one_suite([state for state in states if state.suite.gate] or states)


def _hashes(state: SuiteState) -> tuple[str, str]:
    return state.corpus.hash, state.oracle_hash


def _moved(context: Context, before: SuiteState) -> Finding | None:
    after = _state(context)
    if _hashes(after) == _hashes(before) and after.corpus.files == before.corpus.files:
        return None
    what = "oracle" if after.oracle_hash != before.oracle_hash else "corpus"
    message = f"the {what} changed while the harness ran"
    return Finding(
        "stale-results", message, before.suite.manifest, 1, "skewguard check", before.suite.name
    )


def _stamps(context: Context, patterns: Sequence[Pattern]) -> dict[str, tuple[int, ...]]:
    """These tell a rewrite with the same bytes from no write, which content cannot."""
    disk = results_files.Disk(context.repo)
    paths = (path for pattern in patterns for path in results_files.matching(disk, pattern))
    stats = ((path, os.stat(context.repo.on_disk(path))) for path in paths)
    return {path: (stat.st_mtime_ns, stat.st_ino, stat.st_size) for path, stat in stats}


def _run(command: Sequence[str], folder: str | None, env: dict[str, str]) -> tuple[int, bool]:
    """The exit status, and whether a signal ended or interrupted it."""
    received: list[int] = []
    harness = None

    def forward(number: int, _: object) -> None:
        received.append(number)
        # Ctrl-C reaches the harness by itself, and many take a second one as "stop cleaning up".
        if harness and not (number == signal.SIGINT and _has_terminal()):
            harness.send_signal(number)

    progress.doing(None)
    numbers = [getattr(signal, name) for name in _FORWARDED if hasattr(signal, name)]
    handlers = {
        n: signal.signal(n, forward) for n in numbers if signal.getsignal(n) != signal.SIG_IGN
    }
    try:
        harness = subprocess.Popen(command, cwd=folder, env=env, close_fds=False)
        if received:
            harness.send_signal(received[0])
        status = harness.wait()
    except OSError as error:
        raise CannotCheck(f"cannot be started: {error.strerror}", command[0]) from None
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if status < 0 or (received and status == 0):
        return _KILLED_BY + (-status or received[0]), True
    return status, bool(received) or _KILLED_BY < status < _KILLED_BY + 32


def _has_terminal() -> bool:
    for descriptor in (0, 1, 2):
        with suppress(OSError, AttributeError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False
