"""Share cold work between processes. Forking skips the start-up that a pool would cost."""

import marshal
import os
import signal
from collections.abc import Callable, Sequence
from typing import BinaryIO, TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")

_MAX_PROCESSES = 8
_sharing = False


def map_shares(
    work: Callable[[Sequence[Item]], list[Value]], items: Sequence[Item], least: int
) -> list[Value]:
    """`work(items)`, in shares of at least `least` items. Values must be plain data."""
    global _sharing
    processes = 1 if _sharing or len(items) < 2 else min(_cores(), len(items) // least)
    if processes < 2 or not hasattr(os, "fork"):
        return work(items)
    size = -(-len(items) // processes)
    own, *others = [items[start : start + size] for start in range(0, len(items), size)]
    children: list[tuple[int, BinaryIO] | None] = []
    _sharing = True
    try:
        children.extend(_fork(work, share) for share in others)
        values = work(own)
        for child, share in zip(children, others, strict=True):
            try:
                values += marshal.loads(child[1].read() if child else b"")
            except (EOFError, ValueError):
                values += work(share)  # whatever stopped the child is raised here
        return values
    finally:
        _sharing = False
        for pid, pipe in filter(None, children):
            pipe.close()
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MAX_PROCESSES)


def _fork(
    work: Callable[[Sequence[Item]], list[Value]], share: Sequence[Item]
) -> tuple[int, BinaryIO] | None:
    reader, writer = os.pipe()
    try:
        pid = os.fork()
    except OSError:
        pid = None
    if pid == 0:
        try:
            os.close(reader)
            with open(writer, "wb") as pipe:
                pipe.write(marshal.dumps(work(share)))
        finally:
            os._exit(0)
    os.close(writer)
    if pid is None:
        os.close(reader)
        return None
    return pid, open(reader, "rb")
