"""File locks, which the system releases however their holder ends."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

if sys.platform == "win32":

    def _open_locked(path: str) -> int | None:
        from skewguard.base import windows

        return windows.open_alone(path)
else:
    import fcntl

    def _open_locked(path: str) -> int | None:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            os.close(descriptor)
            return None
        return descriptor


def take(path: str) -> int | None:
    """The descriptor that holds the lock until it is closed, or None if another process has it."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    return _open_locked(path)


def is_held(path: str) -> bool:
    if not os.path.exists(path):
        return False
    descriptor = take(path)
    if descriptor is not None:
        os.close(descriptor)
    return descriptor is None


@contextmanager
def held(path: str) -> Iterator[None]:
    """Waits its turn."""
    while (descriptor := take(path)) is None:
        time.sleep(0.02)
    try:
        yield
    finally:
        os.close(descriptor)


def editing(git_dir: str) -> AbstractContextManager[None]:
    """Around reading and rewriting a file of ours, so that two commands at once lose no update."""
    return held(os.path.join(git_dir, "skewguard-edit.lock"))
