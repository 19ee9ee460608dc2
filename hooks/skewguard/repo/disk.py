"""Files on disk."""

import errno
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from skewguard.base.errors import CannotCheck, check_size

_READ = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_PAUSES = (0.01, 0.05, 0.2, 0.5, 1) if sys.platform == "win32" else ()


def read_file(on_disk: str, shown: str) -> bytes:
    try:
        descriptor = os.open(on_disk, _READ)  # half the cost of open(), for each of 10,000 files
        try:
            return _read_all(descriptor, shown)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise CannotCheck(f"cannot be read: {error.strerror}", shown) from None


def _read_all(descriptor: int, shown: str) -> bytes:
    size = os.fstat(descriptor).st_size
    check_size(size, shown)
    data = os.read(descriptor, size + 1)
    if size and len(data) == size:
        return data
    while more := os.read(descriptor, 1 << 24):  # a pipe, or a file that is being written
        data += more
        check_size(len(data), shown)
    return data


def chunks(file: BinaryIO) -> Iterator[bytes]:
    """Reads it to its end, and closes it."""
    with file:
        yield from iter(lambda: file.read(1 << 20), b"")


def _replace(source: str, target: str) -> None:
    """Windows refuses while another process, such as a virus scanner, has either file open."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    return os.replace(source, target)


def write_file(on_disk: str, shown: str, data: bytes, *, durable: bool = True) -> None:
    """Leaves the old content or the new, whatever stops it."""
    target = os.path.realpath(on_disk)
    folder, name = os.path.split(target)
    partial = os.path.join(folder, f".{name}.{os.getpid()}.partial")
    try:
        os.makedirs(folder, exist_ok=True)
        with open(partial, "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            os.chmod(partial, stat.S_IMODE(os.stat(target).st_mode))
        _replace(partial, target)
    except OSError as error:
        raise CannotCheck(f"cannot be written: {error.strerror}", shown) from None
    finally:
        with suppress(OSError):
            os.unlink(partial)


def copy_file(source: str, target: str) -> None:
    """Leaves all of it at `target` or nothing, whatever stops it."""
    import shutil

    folder, name = os.path.split(target)
    partial = os.path.join(folder, f".{name}.partial")
    os.makedirs(folder, exist_ok=True)
    try:
        shutil.copyfile(source, partial)
        with open(partial, "rb+") as file:
            os.fsync(file.fileno())
        shutil.copystat(source, partial)  # last, since it may make the copy read-only
        _replace(partial, target)
    finally:
        with suppress(OSError):
            os.unlink(partial)


def move_file(source: str, target: str) -> None:
    """The file is whole in one place or in both, whatever stops it."""
    os.makedirs(os.path.dirname(target), exist_ok=True)
    try:
        _replace(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        copy_file(source, target)
        os.unlink(source)
