"""Dotted paths into records, such as `turns.0.text`. A key that holds a dot wins over a path."""

from collections.abc import Iterable, Iterator
from typing import Any

Keys = tuple[Any, ...]  # of mappings, and positions in lists

_MOST_DIGITS = 9


def find(record: Any, path: str) -> Keys | None:
    """The keys that lead to `path`, or None where the record lacks it."""
    if isinstance(record, list):
        return _find_in_list(record, path)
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


def _find_in_list(items: list[Any], path: str) -> Keys | None:
    head, dot, tail = path.partition(".")
    if not head.isdecimal() or len(head) > _MOST_DIGITS or int(head) >= len(items):
        return None
    if not dot:
        return (int(head),)
    rest = find(items[int(head)], tail)
    return rest and (int(head), *rest)


def replaced(record: Any, keys: Keys, value: Any) -> Any:
    """A copy with a new value at `keys`. YAML aliases share mappings, so none is changed."""
    if not keys:
        return value
    copy = record.copy()
    copy[keys[0]] = replaced(record[keys[0]], keys[1:], value)
    return copy


def without(record: dict[str, Any], paths: Iterable[str]) -> dict[str, Any]:
    """It does not reach into lists: what it leaves is hashed, and the hashes are frozen."""
    for path in paths:
        keys = find(record, path)
        if keys and all(isinstance(key, str) for key in keys):
            parent = dict(follow(record, keys[:-1]))
            del parent[keys[-1]]
            record = replaced(record, keys[:-1], parent)
    return record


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


def strings(value: Any) -> Iterator[str]:
    """Every string value in it, at any depth and in no set order."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            pending += item.values()
        elif isinstance(item, list):
            pending += item
