"""Which new scenario is an old one under another id."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from skewguard.base import dotted, hashing
from skewguard.base.wording import is_label
from skewguard.config import Shape

Records = Mapping[str, dict[str, Any]]  # by id

_ALIKE = 0.8
_MOST_PAIRS = 250_000  # to try one by one


def between(gone: Records, new: Records, shape: Shape) -> dict[str, str]:
    """Each new id by its old one, where that is plain."""
    groups: dict[bytes, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, records in enumerate((gone, new)):
        for id_, record in records.items():
            groups[hashing.canon(dotted.without(record, shape.id))][side].append(id_)
    renamed = {}
    for old_ids, new_ids in groups.values():
        if len(old_ids) == len(new_ids) == 1 and _says_enough(new[new_ids[0]], shape):
            renamed[old_ids[0]] = new_ids[0]
        elif len(old_ids) * len(new_ids) <= _MOST_PAIRS // 100:
            renamed |= _by_spelling(
                {id_: _id_text(id_, gone[id_], shape) for id_ in old_ids},
                {id_: _id_text(id_, new[id_], shape) for id_ in new_ids},
            )
    return renamed


def _says_enough(record: dict[str, Any], shape: Shape) -> bool:
    """Not where the id is the prompt: then any two scenarios with the same labels would do."""
    if shape.id_hash:
        return False
    ids = [dotted.get(record, field) for field in shape.id]
    return all(is_label(text) or " " not in text for text in ids if isinstance(text, str))


def _id_text(id_: str, record: dict[str, Any], shape: Shape) -> str:
    parts = [dotted.get(record, field) for field in shape.id]
    return id_ if None in parts else "/".join(map(str, parts))


def _by_spelling(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """The pairs in which each is like the other, and like no third."""
    from difflib import SequenceMatcher

    def is_alike(one: str, other: str) -> bool:
        return SequenceMatcher(None, one[:2000], other[:2000], autojunk=False).ratio() >= _ALIKE

    return _one_to_one([(a, b) for a in old for b in new if is_alike(old[a], new[b])])


def by_pins(pins: Mapping[str, str], new: Records, shape: Shape) -> dict[str, str]:
    """Where the old records are lost: a new record that has an old pin once it has the old id."""
    if shape.id_hash or len(pins) * len(new) > _MOST_PAIRS:
        return {}
    return _one_to_one(
        [
            (old, id_)
            for id_, record in new.items()
            if _says_enough(record, shape)
            for old, pin in pins.items()
            if hashing.pin(hashing.canon(_with_id(record, old, shape))) == pin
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
