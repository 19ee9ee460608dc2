"""Task runners in pyproject.toml and tox.toml."""

import re
from collections import deque
from collections.abc import Iterator
from typing import Any

from skewguard.formats import toml_file
from skewguard.optouts.pipelines import line_by_line
from skewguard.optouts.pipelines.calls import (
    Call,
    Scope,
)
from skewguard.optouts.pipelines.documents import walk
from skewguard.optouts.pipelines.documents.nodes import fields_at, texts
from skewguard.optouts.pipelines.runners import tox
from skewguard.optouts.pipelines.text import (
    Text,
)

_COMMENT_OR_STRING = (
    r"#.*|\"\"\"(?s:\\.|[^\\])*?\"{3,5}|'''(?s:.)*?'{3,5}|\"(?:\\.|[^\"\\\n])*\"|'[^'\n]*'"
)


def read(text: Text, path: str) -> Iterator[Call]:
    try:
        root = toml_file.loads(text)
    except ValueError:
        yield from line_by_line.calls(text, Scope())
        return
    located = _located(root, _string_lines(text))
    for ini in texts(fields_at(located, "tool", "tox").pop("legacy_tox_ini", None)):
        yield from tox.read(ini, path)
    yield from walk.calls([located], path)


def _string_lines(text: Text) -> dict[str, deque[int]]:
    """The parser keeps no lines, so each string is looked up by its value."""
    lines: dict[str, deque[int]] = {}
    for token in re.finditer(_COMMENT_OR_STRING, text):
        try:
            value = toml_file.loads(f"value = {token[0]}")["value"]
        except ValueError:  # a comment
            continue
        line = text.line_at(token.start())
        if token[0].startswith(('"""\n', "'''\n")):  # TOML drops that newline
            line += 1
        lines.setdefault(value, deque()).append(line)
    return lines


def _located(node: Any, lines: dict[str, deque[int]]) -> Any:
    """The node with each scalar as a Text. Equal strings take their lines in turn."""
    if isinstance(node, dict):
        return {key: _located(child, lines) for key, child in node.items()}
    if isinstance(node, list):
        return [_located(item, lines) for item in node]
    if lines.get(node):
        return Text(node, lines[node].popleft())
    return Text(str(node))
