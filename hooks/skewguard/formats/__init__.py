"""JSON, YAML and tables: to plain values that can say which line they came from."""

import posixpath
import re
from collections.abc import Sequence
from typing import Any

from skewguard.base.errors import MAX_DEPTH, CannotCheck, too_deep
from skewguard.base.hashing import LFS_POINTER
from skewguard.base.wording import brief, shell_word

Trail = Sequence[str | int]

EXTENSIONS = {
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".yaml": "yaml",
    ".yml": "yaml",
    ".csv": "csv",
    ".tsv": "tsv",
}
BOM = b"\xef\xbb\xbf"


class Document:
    def __init__(self, value: Any) -> None:
        self.value = value

    def line(self, trail: Trail = ()) -> int | None:
        """The line of the value at `trail`, or of the nearest one above it."""
        return None

    def as_typed(self, mapping: dict[str, Any], key: str) -> Any:
        """The text that was typed, where the format read it as something else."""
        return mapping[key]


def format_of(path: str) -> str | None:
    return EXTENSIONS.get(path[path.rfind(".") :].lower())


def read_document(data: bytes, path: str) -> Document:
    """The one document of a JSON or YAML file."""
    if format_of(path) == "yaml":
        from skewguard.formats import yaml_file

        return yaml_file.read_one(data, path)
    from skewguard.formats import json_file

    return json_file.read(data, path)


def decode(data: bytes, path: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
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
    if data in (b"", BOM) or data.isspace() or (data[:3] == BOM and data[3:].isspace()):
        raise CannotCheck("is empty", path, 1)


def conflict_line(data: bytes) -> int | None:
    start = b"<<<<<<<" in data and re.search(rb"^(?:\xef\xbb\xbf)?<{7,}(?:\s|$)", data, re.M)
    if start and b"\n>>>>>>>" in data:
        return data.count(b"\n", 0, start.start()) + 1
    return None


def our_side(data: bytes) -> bytes:
    """A file with each conflict resolved as ours."""
    conflict = rb"(?ms)^<{7}[^\n]*\n(.*?)^(?:\|{7}|={7}).*?^>{7}[^\n]*\n?"
    return re.sub(conflict, rb"\1", data) if conflict_line(data) else data


def check_no_conflict(data: bytes, path: str) -> None:
    if line := conflict_line(data):
        raise CannotCheck("has a merge conflict; resolve it", path, line)


def duplicate_key(key: str, path: str, first: int | None, second: int | None) -> CannotCheck:
    return CannotCheck(
        f"duplicate key {brief(key)!r}; the first is at {path}:{first}", path, second
    )


def check_depth(value: Any, path: str) -> None:
    """Level by level, and each shared container once a level, so that aliases stay cheap."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = {id(item): item for item in level if isinstance(item, dict | list)}.values()
        if not containers:
            return
        level = [
            child
            for item in containers
            for child in (item.values() if isinstance(item, dict) else item)
        ]
    raise too_deep(path)
