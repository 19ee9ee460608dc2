"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from jiter import from_json

from skewguard import formats
from skewguard.base.errors import CannotCheck, too_deep
from skewguard.formats import BOM, Document, Trail

Place = tuple[int, int]  # the line of an item, and the offset of its value


def read(data: bytes, path: str) -> Document:
    formats.check_content(data, path)
    return _JsonDocument(_parse(data, path, 1), data)


def read_lines(
    data: bytes, path: str, start: int = 0, end: int | None = None
) -> Iterator[tuple[int, Any]]:
    """The number and value of each line that is not blank, from offset `start` to `end`."""
    formats.check_content(data, path)
    number, end = data.count(b"\n", 0, start), len(data) if end is None else end
    while start < end:
        stop = data.find(b"\n", start) + 1 or len(data)
        line, start = data[start:stop], stop
        number += 1
        try:
            yield number, from_json(line, catch_duplicate_keys=True)
        except ValueError:
            if line.removeprefix(BOM).strip():
                yield number, _parse(line.rstrip(), path, number, whole=data)


def _parse(data: bytes, path: str, first_line: int, whole: bytes | None = None) -> Any:
    data = data.removeprefix(BOM)
    try:
        return from_json(data, catch_duplicate_keys=True)
    except ValueError:
        pass
    # The standard parser also takes lone surrogates, and words its errors better.
    try:
        text = formats.decode(data, path)
        value = _parse_strictly(text, path)
    except CannotCheck as error:
        formats.check_no_conflict(whole or data, path)
        if whole is not None:
            error.message = error.message.replace(f"at {path}:1", "on the same line")
        error.line = (error.line or 1) + first_line - 1
        raise
    formats.check_depth(value, path)
    return value


class _Repeated(Exception):
    pass


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise _Repeated
    return mapping


def _parse_strictly(text: str, path: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_unique)
    except _Repeated:
        raise _first_duplicate(text, path) from None
    except RecursionError:
        raise too_deep(path) from None
    except json.JSONDecodeError as error:
        raise CannotCheck(f"is not valid JSON: {_cause(error)}", path, error.lineno) from None
    except ValueError:
        raise CannotCheck("holds a number with too many digits", path) from None


def _cause(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :].lstrip()
    if not after or error.msg.startswith("Unterminated"):
        return "it is cut off, or a value that must be on one line is not"
    if after.startswith(("//", "/*", "#", "```")):
        return "JSON has no comments or code fences"
    if re.match(r",\s*[]}]", before[-1:] + after[:99]) or "trailing comma" in error.msg:
        return "a comma stands before a closing bracket"
    if error.msg == "Extra data":
        return "more follows its first value (the jsonl format has one on each LF-ended line)"
    return error.msg.removesuffix(" at").lower()


def _first_duplicate(text: str, path: str) -> CannotCheck:
    open_objects: list[dict[str, int]] = []
    for token in re.finditer(r'("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[{}]', text):
        if token[0] == "{":
            open_objects.append({})
        elif token[0] == "}":
            open_objects.pop()
        elif token[2]:
            key = json.loads(token[1])
            first = open_objects[-1].setdefault(key, token.start())
            if first != token.start():
                lines = (text.count("\n", 0, offset) + 1 for offset in (first, token.start()))
                return formats.duplicate_key(key, path, *lines)
    raise AssertionError("the parser saw a duplicate key")


class _JsonDocument(Document):
    """Finds lines by a second pass, which only findings and errors pay for."""

    def __init__(self, value: Any, data: bytes) -> None:
        super().__init__(value)
        self._data = data
        self._items: dict[int, dict[str | int, Place]] = {}

    @cached_property
    def _text(self) -> str:
        return self._data.decode("utf-8-sig")

    def line(self, trail: Trail = ()) -> int:
        offset = self._skip(0)
        line = self._text.count("\n", 0, offset) + 1
        for key in trail:
            if offset not in self._items:
                self._items[offset] = dict(self._scan(offset))
            if key not in self._items[offset]:
                break
            line, offset = self._items[offset][key]
        return line

    def _skip(self, offset: int) -> int:
        while self._text[offset] in " \t\r\n,:":
            offset += 1
        return offset

    def _scan(self, start: int) -> Iterator[tuple[str | int, Place]]:
        text, decode = self._text, json.JSONDecoder().raw_decode
        if text[start] not in "[{":
            return
        line, counted, offset, position = 1, 0, self._skip(start + 1), 0
        while text[offset] not in "]}":
            line, counted = line + text.count("\n", counted, offset), offset
            key: str | int = position
            if text[start] == "{":
                key, offset = decode(text, offset)
                offset = self._skip(offset)
            yield key, (line, offset)
            offset, position = self._skip(decode(text, offset)[1]), position + 1
