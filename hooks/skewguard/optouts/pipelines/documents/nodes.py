"""Reads a parsed pipeline, which may have any shape. Every scalar in it is a Text."""

from collections.abc import Iterator
from typing import Any

from skewguard.optouts.pipelines.text import (
    Text,
)

Trail = tuple[str | int, ...]  # the keys and positions that lead to a node
Fields = dict[str, Any]

# Under this key a system gives a job a tuple of those that it waits for without naming them.
IMPLIED_NEEDS = "implied needs"
IMPLIED_MASK = "implied mask"  # and under this one, a mask that another part of the file puts on it


def is_under(trail: Trail, *keys: str) -> bool:
    """Whether the trail leads to an item or a value of one of these keys."""
    return len(trail) > 1 and trail[-2] in keys


def items(mapping: Fields) -> Iterator[tuple[str, Any]]:
    """With repeated keys under their own name again."""
    return ((own_name(key), value) for key, value in mapping.items())


def own_name(key: str) -> str:
    """Without what the YAML reader adds to a repeated key."""
    return key.partition("\0")[0]


def at(node: Any, *keys: str) -> Any:
    for key in keys:
        if not isinstance(node, dict):
            return None
        node = node.get(key)
    return node


def text_at(node: Any, *keys: str) -> str:
    found = at(node, *keys)
    if isinstance(found, str):
        return found
    return ""


def list_at(node: Any, *keys: str) -> list[Any]:
    found = at(node, *keys)
    if isinstance(found, list):
        return found
    return []


def fields_at(node: Any, *keys: str) -> Fields:
    found = at(node, *keys)
    if isinstance(found, dict):
        return found
    return {}


def texts(node: Any) -> list[Text]:
    """The scalars of a scalar or of nested lists."""
    if isinstance(node, list):
        return [text for item in node for text in texts(item)]
    if isinstance(node, Text):
        return [node]
    return []


def mappings(node: Any) -> Iterator[Fields]:
    """Every mapping at or beneath `node`."""
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from mappings(child)
