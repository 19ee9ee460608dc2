"""A YAML scalar that knows its lines."""

import re
from functools import cached_property
from typing import Any

from skewguard.optouts.pipelines.text import (
    Stretch,
    Text,
)

_BLOCK_STYLES = ("|", ">")
_ANCHOR_TAG_AND_QUOTE = r"^(?:[&!]\S*\s*)*['\"]?"
# Replaced by its group, an escape leaves as many visible characters as it stands for.
_ESCAPE = r"\\(?:[ntr ]|$)|\\(?:x.|u...|U.......)?(.)"


class YamlScalar(Text):
    """YAML folds and unescapes a scalar, so its lines are found by counting visible characters."""

    _event: Any
    _file_lines: list[str]
    _first_line: int

    def __new__(cls, event: Any, file_lines: list[str], first_line: int) -> "YamlScalar":
        self = str.__new__(cls, event.value)
        self._event = event
        self._file_lines = file_lines
        self._first_line = first_line
        self.line = event.start_mark.line + first_line
        if event.style in _BLOCK_STYLES:
            self.line += 1
        return self

    @cached_property
    def stretches(self) -> list[Stretch]:
        rows = self._file_lines[self.line - self._first_line : self._event.end_mark.line + 1]
        if len(rows) < 2:
            return [Stretch(0, self.line)]
        visible = [character.start() for character in re.finditer(r"\S", self)]
        stretches = []
        counted = 0
        for line, row in enumerate(self._without_syntax(rows), self.line):
            count = len("".join(row.split()))
            if count and counted < len(visible):
                stretches.append(Stretch(visible[counted], line))
            counted += count
        if not stretches:
            return [Stretch(0, self.line)]
        return [stretches[0]._replace(offset=0), *stretches[1:]]

    def _without_syntax(self, rows: list[str]) -> list[str]:
        style = self._event.style
        if style in _BLOCK_STYLES:
            return rows
        first = re.sub(_ANCHOR_TAG_AND_QUOTE, "", rows[0][self._event.start_mark.column :])
        rows = [first, *rows[1:]]
        if style == '"':
            return [re.sub(_ESCAPE, r"\1", row) for row in rows]
        if style == "'":
            return [row.replace("''", "'") for row in rows]
        return rows
