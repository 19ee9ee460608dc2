"""Share cold work between processes. Forking skips the start-up that a pool would cost."""

import marshal
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, BinaryIO, NamedTuple, TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")

_MAX_PROCESSES = 8
_MAX_SHARES = 256  # so that a byte can name each
_sharing = False


class _Child(NamedTuple):
    pid: int
    pipe: BinaryIO


def map_shares(
    work: Callable[[Sequence[Item]], list[Value]],
    items: Sequence[Item],
    least: int,
    *,
    piecemeal: bool = False,
) -> list[Value]:
    """`work(items)`, in shares of at least `least` items. Values must be plain data.

    Where a call of `work` costs nothing in itself, `piecemeal` makes the shares small. Each goes
    to the first process that is free, so none waits for one that had to share its core.
    """
    most = len(items) // least
    processes = _processes(most)
    if processes == 1:
        return work(items)
    size = -(-len(items) // (min(most, _MAX_SHARES) if piecemeal else processes))
    shares = [items[start : start + size] for start in range(0, len(items), size)]
    done = _share_out(lambda number: work(shares[number]), len(shares), processes)
    values = []
    for number, share in enumerate(shares):
        # One that failed is done again here, which raises the first error in the items' order.
        values += done[number] if number in done else work(share)
    return values


def _share_out(work: Callable[[int], Value], shares: int, processes: int) -> dict[int, Value]:
    """The value of each share that was done, by its number."""
    global _sharing
    queue, writer = os.pipe()
    os.write(writer, bytes(range(processes, shares)))
    os.close(writer)

    def take_turns(first: int) -> dict[int, Value]:
        done = {first: work(first)}
        with suppress(Exception):
            while number := os.read(queue, 1):
                done[number[0]] = work(number[0])
        return done

    children: list[_Child | None] = []
    _sharing = True
    try:
        for first in range(1, min(processes, shares)):
            children.append(_fork(partial(take_turns, first)))
        done = take_turns(0)
        for child in children:
            done |= _collect(child) or {}
        return done
    finally:
        _sharing = False
        os.close(queue)
        for child in filter(None, children):
            _end(child)


@contextmanager
def aside(
    work: Callable[[], Value], afterwards: Callable[[], None]
) -> Iterator[Callable[[], Value | None]]:
    """Starts `work` in another process, and gives a function that waits for its value.

    That is None if it failed or no core was free for it. The caller then does the work itself.
    The process runs `afterwards` while its value is in use, and is waited for if it was taken.
    """
    child = _fork(work, afterwards) if _processes(2) > 1 else None
    try:
        yield partial(_collect, child)
        if child and child.pipe.closed:
            with suppress(ChildProcessError):
                os.waitpid(child.pid, 0)
            child = None
    finally:
        if child:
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


def _fork(work: Callable[[], Any], afterwards: Callable[[], None] = lambda: None) -> _Child | None:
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
                pipe.write(marshal.dumps(work()))
            afterwards()
        finally:
            os._exit(0)
    os.close(writer)
    return _Child(pid, open(reader, "rb"))


def _collect(child: _Child | None) -> Any:
    """None if it failed."""
    if child:
        with child.pipe, suppress(EOFError, ValueError):
            return marshal.loads(child.pipe.read())
    return None
