"""Git's conflict markers."""

import re

from skewguard.base.errors import CannotCheck


def conflict_line(data: bytes) -> int | None:
    if b"<<<<<<<" not in data or b"\n>>>>>>>" not in data:
        return None
    start = re.search(rb"^(?:\xef\xbb\xbf)?<{7,}(?:\s|$)", data, re.M)
    if not start:
        return None
    return data.count(b"\n", 0, start.start()) + 1


def our_side(data: bytes) -> bytes:
    """A file with each conflict resolved as ours."""
    if not conflict_line(data):
        return data
    return re.sub(rb"(?ms)^<{7}[^\n]*\n(.*?)^(?:\|{7}|={7}).*?^>{7}[^\n]*\n?", rb"\1", data)


def check_no_conflict(data: bytes, path: str) -> None:
    if line := conflict_line(data):
        raise CannotCheck("has a merge conflict; resolve it", path, line)
