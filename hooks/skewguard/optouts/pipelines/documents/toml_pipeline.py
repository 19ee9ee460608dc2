"""Task runners in pyproject.toml and tox.toml."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from skewguard.optouts.pipelines import line_by_line
from skewguard.optouts.pipelines.documents import walk
from skewguard.optouts.pipelines.source import Call, Scope, Text

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_COMMENT_OR_STRING = (
    r"#.*|\"\"\"(?s:\\.|[^\\])*?\"{3,5}|'''(?s:.)*?'{3,5}|\"(?:\\.|[^\"\\\n])*\"|'[^'\n]*'"
)


def read(text: Text, path: str) -> Iterator[Call]:
    try:
        root = tomllib.loads(text)
    except ValueError:
        return line_by_line.calls(text, Scope())
    return walk.calls([_located(root, _string_lines(text))], path)


def _string_lines(text: Text) -> dict[str, list[int]]:
    """The parser keeps no lines, so each string is looked up by its value."""
    lines: dict[str, list[int]] = {}
    for token in re.finditer(_COMMENT_OR_STRING, text):
        with suppress(ValueError):
            value = tomllib.loads(f"value = {token[0]}")["value"]
            lines.setdefault(value, []).append(
                text.line_at(token.start()) + (token[0][3:4] == "\n")
            )
    return {value: found[::-1] for value, found in lines.items()}


def _located(node: Any, lines: dict[str, list[int]]) -> Any:
    if isinstance(node, dict):
        return {key: _located(child, lines) for key, child in node.items()}
    if isinstance(node, list):
        return [_located(item, lines) for item in node]
    return Text(str(node), lines[node].pop() if lines.get(node) else 1)
