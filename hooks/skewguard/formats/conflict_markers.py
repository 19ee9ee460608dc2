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


def sides(data: bytes) -> tuple[bytes, bytes]:
    """A file with each conflict resolved as ours, and as theirs."""
    conflict = re.compile(
        rb"(?ms)^(?:\xef\xbb\xbf)?<{7}[^\n]*\n(?P<ours>.*?)(?:^\|{7}.*?)?"
        rb"^={7}[^\n]*\n(?P<theirs>.*?)^>{7}[^\n]*\n?"
    )
    return conflict.sub(rb"\g<ours>", data), conflict.sub(rb"\g<theirs>", data)


def check_no_conflict(data: bytes, path: str) -> None:
    if line := conflict_line(data):
        raise CannotCheck("has a merge conflict; resolve it", path, line)
