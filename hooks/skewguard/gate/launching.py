"""Runs a command that the user handed over, with its signals and its exit status passed through."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from skewguard.base import progress
from skewguard.base.errors import CannotCheck

_FORWARDED = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
_KILLED_BY = 128  # a shell exits with this plus the signal
_SIGNALS = 32


class Exit(NamedTuple):
    status: int
    was_killed: bool  # or interrupted


def launch(
    command: Sequence[str], folder: str | None, variables: Mapping[str, str], *, keeps_stdout: bool
) -> Exit:
    """With `keeps_stdout`, what the command prints goes to standard error."""
    received: list[int] = []
    child = None

    def forward(number: int, _: object) -> None:
        received.append(number)
        # Ctrl-C reaches the child by itself, and many take a second one as "stop cleaning up".
        if child and not (number == signal.SIGINT and _has_terminal()):
            child.send_signal(number)

    progress.doing(None)
    with _signals_to(forward):
        try:
            env = {**os.environ, **variables}
            output = sys.stderr if keeps_stdout else None
            child = subprocess.Popen(command, cwd=folder, env=env, stdout=output, close_fds=False)
        except OSError as error:
            raise CannotCheck(f"cannot be started: {error.strerror}", command[0]) from None
        if received:
            child.send_signal(received[0])
        return _exit(child.wait(), received)


@contextmanager
def _signals_to(handler: Callable[[int, object], None]) -> Iterator[None]:
    numbers = [getattr(signal, name) for name in _FORWARDED if hasattr(signal, name)]
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, old_handler in previous.items():
            signal.signal(number, old_handler)


def _exit(status: int, received: Sequence[int]) -> Exit:
    if status < 0:
        return Exit(_KILLED_BY - status, was_killed=True)
    if received:
        return Exit(status or _KILLED_BY + received[0], was_killed=True)
    return Exit(status, was_killed=_KILLED_BY < status < _KILLED_BY + _SIGNALS)


def _has_terminal() -> bool:
    for descriptor in (0, 1, 2):
        with suppress(OSError, AttributeError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False
