"""Finds where each member of a JSON or YAML mapping, and each item of a YAML list, stands."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple


class Member(NamedTuple):
    key: str  # empty for an item, which in a block starts at its dash
    start: int
    key_end: int
    value: "Node"
    end: int  # in a YAML block, after any comment on its last line


class Node(NamedTuple):
    start: int
    end: int
    members: Callable[[], list[Member]] = list  # none, unless it is a mapping
    is_block: bool = False  # a YAML mapping or list without brackets
    items: Callable[[], list[Member]] = list  # none, unless it is a YAML list


_BETWEEN = re.compile(r"[ \t\r\n,:]*")
_BEFORE_ITEM = re.compile(r"(?:[\s,\[]|#.*|[&!]\S*)*")
_LINE_END = re.compile("\r\n|[\n\r\x85\u2028\u2029]")  # as libyaml counts lines
_value_at = json.JSONDecoder().raw_decode


def of_json(text: str) -> Node:
    return _json_node(text, len(text) - len(text.lstrip()), len(text.rstrip()))


def _json_node(text: str, start: int, end: int) -> Node:
    if text[start] != "{":
        return Node(start, end)
    return Node(start, end, _JsonMembers(text, start))


class _JsonMembers:
    """Found when they are first asked for, since most entries are never opened."""

    def __init__(self, text: str, start: int) -> None:
        self._pending = _json_members(text, start)
        self._found: list[Member] = []

    def __call__(self) -> list[Member]:
        self._found += self._pending
        return self._found


def _json_members(text: str, start: int) -> Iterator[Member]:
    offset = _next_token(text, start + 1)
    while text[offset] != "}":
        key, key_end = _value_at(text, offset)
        value_start = _next_token(text, key_end)
        _, end = _value_at(text, value_start)
        yield Member(key, offset, key_end, _json_node(text, value_start, end), end)
        offset = _next_token(text, end)


def _next_token(text: str, offset: int, skipped: re.Pattern[str] = _BETWEEN) -> int:
    between = skipped.match(text, offset)
    assert between
    return between.end()


def of_yaml(text: str) -> Node:
    """Finds the first mapping. Without one, the node is empty and at the text's end."""
    import yaml

    events = _YamlEvents(text, yaml.parse(text, yaml.CSafeLoader))
    first = next((e for e in events.rest if isinstance(e, yaml.MappingStartEvent)), None)
    return events.node(first) if first else Node(len(text), len(text))


class _YamlEvents:
    def __init__(self, text: str, events: Iterator[Any]) -> None:
        self.rest = events
        self._text = text
        after_bom = int(text.startswith("\ufeff"))
        self._line_starts = [after_bom, *(m.end() for m in _LINE_END.finditer(text)), len(text)]

    def node(self, first: Any) -> Node:
        start, end = self._offset(first.start_mark), self._offset(first.end_mark)
        kind = type(first).__name__
        if kind not in ("MappingStartEvent", "SequenceStartEvent"):
            # A block scalar takes in the line ends after it.
            return Node(start, start + len(self._text[start:end].rstrip()))
        children = []
        while not type(event := next(self.rest)).__name__.endswith("EndEvent"):
            children.append((getattr(event, "value", ""), self.node(event)))
        end = self._offset(event.end_mark) if first.flow_style else children[-1][1].end
        if kind == "SequenceStartEvent":
            items = partial(self._items, start, [value for _, value in children])
            return Node(start, end, is_block=not first.flow_style, items=items)
        members = [
            self._member(key, at, value, is_block=not first.flow_style)
            for (key, at), (_, value) in zip(children[::2], children[1::2], strict=True)
        ]
        if first.flow_style:
            return Node(start, end, lambda: members)
        return Node(start, members[-1].end, lambda: members, is_block=True)

    def _items(self, offset: int, values: list[Node]) -> list[Member]:
        items = []
        for value in values:
            start = _next_token(self._text, offset, _BEFORE_ITEM)  # no event marks the dash
            items.append(self._member("", Node(start, start), value, self._text[start] == "-"))
            offset = value.end
        return items

    def _member(self, key: str, at: Node, value: Node, is_block: bool) -> Member:
        end = value.end
        if is_block and (end := self._text.find("\n", end)) < 0:
            end = len(self._text)
        return Member(key, at.start, at.end, value, end)

    def _offset(self, mark: Any) -> int:
        return min(self._line_starts[mark.line] + int(mark.column), len(self._text))
