"""Dotted paths into records. A key that itself holds a dot wins over a path."""

from collections.abc import Iterable
from typing import Any

Keys = tuple[str, ...]


def find(record: Any, path: str) -> Keys | None:
    """The keys that lead to `path`, or None where the record lacks it."""
    if not isinstance(record, dict):
        return None
    if path in record:
        return (path,)
    dot = len(path)
    while (dot := path.rfind(".", 0, dot)) > 0:
        head = path[:dot]
        if head in record and (rest := find(record[head], path[dot + 1 :])):
            return (head, *rest)
    return None


def follow(record: Any, keys: Iterable[str | int]) -> Any:
    for key in keys:
        record = record[key]
    return record


def get(record: dict[str, Any], path: str) -> Any:
    if path in record:
        return record[path]
    if keys := find(record, path):
        return follow(record, keys)
    return None


def replaced(record: Any, keys: Keys, value: Any) -> Any:
    """A copy with a new value at `keys`. YAML aliases share mappings, so none is changed."""
    if not keys:
        return value
    first, rest = keys[0], keys[1:]
    return {**record, first: replaced(record[first], rest, value)}


def without(record: dict[str, Any], paths: Iterable[str]) -> dict[str, Any]:
    for path in paths:
        if keys := find(record, path):
            parent = dict(follow(record, keys[:-1]))
            del parent[keys[-1]]
            record = replaced(record, keys[:-1], parent)
    return record
