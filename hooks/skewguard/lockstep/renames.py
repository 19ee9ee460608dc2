"""Which new scenario is an old one under another id. Only equal text tells, never like text."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from skewguard.base import dotted, hashing
from skewguard.base.wording import is_label
from skewguard.config import Shape

Records = Mapping[str, dict[str, Any]]  # by id

_MOST_PAIRS = 250_000  # to try one by one


def between(gone: Records, new: Records, shape: Shape) -> dict[str, str]:
    """Each new id by its old one, where that is plain."""
    groups: dict[bytes, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, records in enumerate((gone, new)):
        for id_, record in records.items():
            content = dotted.without(record, shape.id) if _id_is_a_name(record, shape) else record
            groups[hashing.canon(content)][side].append(id_)
    return {olds[0]: news[0] for olds, news in groups.values() if len(olds) == len(news) == 1}


def _id_is_a_name(record: dict[str, Any], shape: Shape) -> bool:
    """Not where it may be the prompt: then any two scenarios with the same labels would pair."""
    labels = filter(None, (shape.severity, shape.expected))
    if shape.id_hash or not dotted.without(record, (*shape.id, *labels)):
        return False
    texts = (dotted.get(record, field) for field in shape.id)
    return all(
        len(text.split()) == 1 and (text.isascii() or is_label(text))
        for text in texts
        if isinstance(text, str)
    )


def by_pins(pins: Mapping[str, str], new: Records, shape: Shape) -> dict[str, str]:
    """Where the old records are lost: a new record that has an old pin once it has the old id."""
    if len(pins) * len(new) > _MOST_PAIRS:
        return {}
    return _one_to_one(
        [
            (old, id_)
            for id_, record in new.items()
            if _id_is_a_name(record, shape)
            for old, pin in pins.items()
            if hashing.pin(hashing.canon(was := _with_id(record, old, shape))) == pin
            and _id_is_a_name(was, shape)
        ]
    )


def _with_id(record: dict[str, Any], id_: str, shape: Shape) -> dict[str, Any]:
    for field, part in zip(shape.id, id_.split("/", len(shape.id) - 1), strict=False):
        if keys := dotted.find(record, field):
            is_number = isinstance(dotted.follow(record, keys), int) and part.isdecimal()
            record = dotted.replaced(record, keys, int(part) if is_number else part)
    return record


def _one_to_one(pairs: list[tuple[str, str]]) -> dict[str, str]:
    olds, news = Counter(old for old, _ in pairs), Counter(new for _, new in pairs)
    return {old: new for old, new in pairs if olds[old] == news[new] == 1}
