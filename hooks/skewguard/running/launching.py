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

_FORWARDED = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
_KILLED_BY = 128  # a shell exits with this plus the signal
_SIGNALS = 32
_WINDOWS_CRASHES, _WINDOWS_CTRL_C = 0x80000000, 0xC000013A  # statuses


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
        if child and not _reaches_child(number):
            child.send_signal(number)

    progress.doing(None)
    with _signals_to(forward):
        try:
            env = {**os.environ, **variables}
            output = sys.stderr if keeps_stdout else None
            child = subprocess.Popen(
                _startable(command, folder), cwd=folder, env=env, stdout=output, close_fds=False
            )
        except OSError as error:
            raise CannotCheck(f"cannot be started: {error.strerror}", command[0]) from None
        if received:
            # Windows can send one process no signal but this.
            child.send_signal(signal.SIGTERM if sys.platform == "win32" else received[0])
        return _exit(child.wait(), received)


def _startable(command: Sequence[str], folder: str | None) -> Sequence[str] | str:
    if sys.platform == "win32":
        from skewguard.base import windows

        return windows.startable(command, folder)
    return command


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
    if status >= _WINDOWS_CRASHES:
        number = signal.SIGINT if status == _WINDOWS_CTRL_C else signal.SIGABRT
        return Exit(_KILLED_BY + number, was_killed=True)
    if received:
        return Exit(status or _KILLED_BY + received[0], was_killed=True)
    return Exit(status, was_killed=_KILLED_BY < status < _KILLED_BY + _SIGNALS)


def _reaches_child(number: int) -> bool:
    """Ctrl-C does by itself, and many take a second one as "stop cleaning up"."""
    if sys.platform != "win32":
        for descriptor in (0, 1, 2):
            with suppress(OSError):
                return number == signal.SIGINT and os.tcgetpgrp(descriptor) == os.getpgrp()
        return False
    return True  # a console tells all its processes
