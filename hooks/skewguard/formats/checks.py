"""What every format refuses, in the same words."""

import io
import posixpath
from collections.abc import Iterable
from typing import Any

from skewguard.base.errors import MAX_DEPTH, CannotCheck, check_size, too_deep
from skewguard.base.hashing import LFS_POINTER
from skewguard.base.wording import brief, shell_word

BOM = b"\xef\xbb\xbf"


def decode(data: bytes, path: str, first_line: int = 1) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = first_line + data.count(b"\n", 0, error.start)
        raise CannotCheck("is not UTF-8 text; save it as UTF-8", path, line) from None


def check_content(data: bytes, path: str) -> None:
    """Refuses what has no content to parse."""
    if data.startswith(LFS_POINTER):
        raise CannotCheck(
            "is a Git LFS pointer, which cannot be parsed; take it out of LFS with: "
            f"git lfs untrack {shell_word(posixpath.basename(path))}",
            path,
            1,
        )
    content = data.removeprefix(BOM)
    if not content or content.isspace():
        raise CannotCheck("is empty", path, 1)


def check_no_dvc_pointer(path: str) -> None:
    if path.lower().endswith(".dvc"):
        raise CannotCheck(
            "is a DVC pointer, and its scenarios are not in git; commit the file that it stands "
            "for, with Git LFS if that is large",
            path,
        )


def unzipped(data: bytes, path: str) -> bytes:
    import gzip
    import zlib

    whole = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while chunk := file.read(1 << 24):
                check_size(whole.tell() + len(chunk), path)
                whole.write(chunk)
    except (OSError, EOFError, zlib.error):
        raise CannotCheck("is not a whole gzip file", path) from None
    return whole.getvalue()


def with_lf(text: str) -> str:
    """So that `core.autocrlf` changes no hash."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def duplicate_key(key: str, path: str, line: int, *, first: str) -> CannotCheck:
    """`first` says where the key stood before."""
    return CannotCheck(f"duplicate key {brief(key)!r}; the first is {first}", path, line)


def check_depth(value: Any, path: str) -> None:
    """Level by level, and each shared container once a level, so that aliases stay cheap."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = {id(item): item for item in level if isinstance(item, dict | list)}
        if not containers:
            return
        level = [child for container in containers.values() for child in _children(container)]
    raise too_deep(path)


def _children(container: dict[Any, Any] | list[Any]) -> Iterable[Any]:
    if isinstance(container, dict):
        return container.values()
    return container
