"""YAML pipelines and package.json, templates included."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from typing import Any

from skewguard.formats import yaml_file
from skewguard.optouts.pipelines import line_by_line, source
from skewguard.optouts.pipelines.documents import walk
from skewguard.optouts.pipelines.source import Call, Scope, Text

_TEMPLATE_TAG = r"(?s)(?<!\$)\{\{.{0,2000}?\}\}|\{%.{0,2000}?%\}|\{#.{0,2000}?#\}"
_CONTROL_TAG = r"\{[%#]|\{\{-?\s*(?:if|else|end|range|with|define|/\*)"
_NOT_FOR_LIBYAML = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"


def read(text: Text, path: str) -> Iterator[Call]:
    written = re.sub(_NOT_FOR_LIBYAML, " ", text)
    if documents := _parse(written, path):
        yield from walk.calls(documents, path)
    elif documents := _parse(re.sub(_TEMPLATE_TAG, _blanked, written), path):
        yield from walk.calls(documents, path)
        for tag in re.finditer(_TEMPLATE_TAG, written):
            if not re.match(r"\{#|\{\{-?\s*/\*", tag[0]):
                yield source.value("", text.part(*tag.span()), Scope())
    else:
        prose = r"(?m)^[ \t-]*(?:name|description|displayName|label):.*"
        yield from line_by_line.calls(Text(re.sub(prose, "", written)), Scope())


def _blanked(tag: re.Match[str]) -> str:
    """A template tag as spaces, or where it stands for a value as a word, on the same lines."""
    before = tag.string[tag.string.rfind("\n", 0, tag.start()) + 1 : tag.start()]
    after = tag.string[tag.end() : tag.end() + 1]
    is_value = not re.match(_CONTROL_TAG, tag[0]) and (before.strip() or after not in ("\n", ""))
    return ("_" if is_value else "") + "\n" * tag[0].count("\n")


def _parse(text: str, path: str) -> list[Any] | None:
    lines = text.split("\n")
    with suppress(yaml_file.InvalidYaml):
        found = yaml_file.read(text.encode(), path, lambda e: _Scalar(e, lines), lenient=True)
        return [document.value for document in found]
    return None


class _Scalar(Text):
    """YAML folds and unescapes a scalar, so its lines are found by counting visible characters."""

    _event: Any
    _lines: list[str]

    def __new__(cls, event: Any, lines: list[str]) -> "_Scalar":
        self = str.__new__(cls, event.value)
        self._event, self._lines = event, lines
        self.line = event.start_mark.line + (2 if event.style in ("|", ">") else 1)
        return self

    @cached_property
    def starts(self) -> list[tuple[int, int]]:
        event = self._event
        rows = self._lines[self.line - 1 : event.end_mark.line + 1]
        if len(rows) < 2:
            return [(0, self.line)]
        if event.style not in ("|", ">"):
            rows[0] = re.sub(r"^(?:[&!]\S*\s*)*['\"]?", "", rows[0][event.start_mark.column :])
        if event.style == '"':
            rows = [
                re.sub(r"\\(?:[ntr ]|$)|\\(?:x.|u...|U.......)?(.)", r"\1", row) for row in rows
            ]
        elif event.style == "'":
            rows = [row.replace("''", "'") for row in rows]
        visible = [match.start() for match in re.finditer(r"\S", self)]
        counts = [len("".join(row.split())) for row in rows]
        firsts = zip(accumulate([0, *counts]), counts, strict=False)
        starts = [
            (visible[first], self.line + row)
            for row, (first, count) in enumerate(firsts)
            if count and first < len(visible)
        ]
        return [(0, starts[0][1] if starts else self.line), *starts[1:]]
