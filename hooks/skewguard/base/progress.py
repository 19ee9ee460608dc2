"""A status line on a terminal, for work that outlasts a second."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from skewguard.base.wording import printable

_doing: str | None = None
_stage = ""
_drawn = False


def stage(which: str) -> None:
    """What all the steps that follow are a part of."""
    global _stage
    _stage = f"{which}: "


def doing(what: str | None) -> None:
    """None hands the terminal back."""
    global _doing, _drawn
    _doing = what
    if what is None and _drawn:
        _drawn = False
        os.write(2, b"\r\x1b[K")


@contextmanager
def shown() -> Iterator[None]:
    # A timer signal and not a thread, because the work forks.
    if sys.platform == "win32" or not sys.stderr.isatty():
        yield
        return
    started = time.monotonic()

    def draw(*_: object) -> None:
        global _drawn
        if _doing:
            _drawn = True
            line = f"{printable(_stage + _doing)[:68]} ({time.monotonic() - started:.0f}s)"
            os.write(2, f"\r\x1b[K{line}".encode())

    signal.signal(signal.SIGALRM, draw)
    signal.setitimer(signal.ITIMER_REAL, 1, 0.25)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        doing(None)
