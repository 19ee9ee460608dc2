"""TOML."""

import re
import sys
from collections import Counter
from functools import cached_property
from typing import Any

from skewguard.base.errors import CannotCheck, too_deep
from skewguard.formats.checks import check_content, check_depth, decode
from skewguard.formats.conflict_markers import check_no_conflict
from skewguard.formats.document import Contents, Document, Header, Trail

if sys.version_info >= (3, 11):
    from tomllib import loads as loads
else:
    from tomli import loads as loads

_HEADER_OR_KEY = (
    r'(?m)"""(?s:.*?)"""|\'\'\'(?s:.*?)\'\'\''
    r"|^[ \t]*(?:(?P<brackets>\[\[?)(?P<table>[^\]\n]+)\]\]?[ \t]*(?:#.*|\r)?$"
    r"|(?P<key>[\w-]+)[ \t]*=)"
)


def contents(data: bytes, path: str, header: Header | None) -> Contents:
    return Contents(documents=[read(data, path)])


def read(data: bytes, path: str) -> Document:
    check_content(data, path)
    text = decode(data, path)
    try:
        value = loads(text)
    except RecursionError:
        raise too_deep(path) from None
    except ValueError as error:
        check_no_conflict(data, path)
        raise _explained(error, text, path) from None
    check_depth(value, path)
    return _TomlDocument(_with_dates_as_text(value), text)


def _explained(error: ValueError, text: str, path: str) -> CannotCheck:
    """The parser's message may quote the file, so it is cut where a quotation would start."""
    line = re.search(r"at line (\d+)", str(error))
    cause = re.split(r""" ?['"(]""", str(error))[0].lower()
    number = int(line[1]) if line else text.rstrip().count("\n") + 1
    return CannotCheck(f"is not valid TOML: {cause}", path, number)


def _with_dates_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_dates_as_text(child) for key, child in value.items()}
    if isinstance(value, list):
        return list(map(_with_dates_as_text, value))
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return value


class _TomlDocument(Document):
    """The parser keeps no lines, so a second pass finds those of the tables and their keys."""

    def __init__(self, value: Any, text: str) -> None:
        super().__init__(value)
        self._text = text

    def line(self, trail: Trail = ()) -> int:
        above = (tuple(trail[:depth]) for depth in range(len(trail), 0, -1))
        return next((self._lines[place] for place in above if place in self._lines), 1)

    def line_at_hand(self, trail: Trail) -> None:
        return None

    @cached_property
    def _lines(self) -> dict[tuple[str | int, ...], int]:
        lines: dict[tuple[str | int, ...], int] = {}
        lengths = Counter[tuple[str | int, ...]]()  # of each array of tables so far
        table: tuple[str | int, ...] = ()
        line, counted_to = 1, 0
        for match in re.finditer(_HEADER_OR_KEY, self._text):
            line += self._text.count("\n", counted_to, match.start())
            counted_to = match.start()
            if match["table"]:
                table = _table(match["table"], match["brackets"] == "[[", lengths)
                lines.setdefault(table, line)
            elif match["key"]:
                lines.setdefault((*table, match["key"]), line)
        return lines


def _table(
    name: str, is_item: bool, lengths: Counter[tuple[str | int, ...]]
) -> tuple[str | int, ...]:
    """The trail to the table that a header opens."""
    trail: tuple[str | int, ...] = ()
    keys = [key.strip(" \"'") for key in name.split(".")]
    for depth, key in enumerate(keys, 1):
        trail += (key,)
        if is_item and depth == len(keys):
            lengths[trail] += 1
        if lengths[trail]:
            trail += (lengths[trail] - 1,)
    return trail
