"""Share cold work between processes. Forking skips the start-up that a pool would cost."""

import marshal
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import BinaryIO, NamedTuple, TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")

_MAX_PROCESSES = 8
_sharing = False


class _Child(NamedTuple):
    pid: int
    pipe: BinaryIO


def map_shares(
    work: Callable[[Sequence[Item]], list[Value]], items: Sequence[Item], least: int
) -> list[Value]:
    """`work(items)`, in shares of at least `least` items. Values must be plain data."""
    global _sharing
    processes = _processes(len(items) // least)
    if processes == 1:
        return work(items)
    size = (len(items) + processes - 1) // processes
    own, *others = [items[start : start + size] for start in range(0, len(items), size)]
    children: list[_Child | None] = []
    _sharing = True
    try:
        for share in others:
            children.append(_fork(work, share))
        values = work(own)
        for child, share in zip(children, others, strict=True):
            values += _collect(child, work, share)
        return values
    finally:
        _sharing = False
        for child in filter(None, children):
            _end(child)


def _end(child: _Child) -> None:
    child.pipe.close()
    if sys.platform != "win32":
        with suppress(ProcessLookupError, ChildProcessError):  # if SIGCHLD is ignored, it is gone
            os.kill(child.pid, signal.SIGKILL)
            os.waitpid(child.pid, 0)


def forbid() -> None:
    """For a process that is not ours."""
    global _sharing
    _sharing = True


def _processes(most: int) -> int:
    if most < 2 or _sharing or not hasattr(os, "fork"):
        return 1
    return min(most, _cores(), _MAX_PROCESSES)


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _fork(work: Callable[[Sequence[Item]], list[Value]], share: Sequence[Item]) -> _Child | None:
    """None where the system has no process to spare."""
    if sys.platform == "win32":
        return None
    reader, writer = os.pipe()
    try:
        pid = os.fork()
    except OSError:
        os.close(reader)
        os.close(writer)
        return None
    if pid == 0:
        try:
            os.close(reader)
            with open(writer, "wb") as pipe:
                pipe.write(marshal.dumps(work(share)))
        finally:
            os._exit(0)
    os.close(writer)
    return _Child(pid, open(reader, "rb"))


def _collect(
    child: _Child | None, work: Callable[[Sequence[Item]], list[Value]], share: Sequence[Item]
) -> list[Value]:
    """The child's values. If it failed its share is done here, which raises what stopped it."""
    if child:
        with suppress(EOFError, ValueError):
            values: list[Value] = marshal.loads(child.pipe.read())
            return values
    return work(share)
