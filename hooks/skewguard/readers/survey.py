"""Works out the shape of a corpus that has no config yet, where its data leave one reading."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from skewguard import dotted
from skewguard.config import Shape
from skewguard.errors import CannotCheck
from skewguard.model import SEVERITIES, label
from skewguard.readers import scenarios
from skewguard.readers.formats import json_file, table_file
from skewguard.wording import brief, shell_word, some

Records = list[dict[str, Any]]

# How surely a field is the id, surest first.
_SCENARIO_ID, _ID, _TOP_KEYS, _SOME_ID, _NAME, _INNER_KEYS, _UNIQUE, _NOTHING = range(8)
_SEVERITY_FIELD = r"(?i)(\w+[_ ])?(severity|level|risk|priority|criticality|impact)"
_WRITTEN_BACK = ("judgement", "reason")  # by the LITMUS harness, into its own corpus
_LITMUS_ID = ("category_id", "task_id")


class Asked(NamedTuple):
    """What the user has settled."""

    id: tuple[str, ...]
    severity: str | None
    records: str | None


class _Reading(NamedTuple):
    rank: int
    records: str | None
    ids: list[tuple[str, ...]]  # the candidates of that rank; none where the keys are the ids
    scenarios: Records


def survey(files: Mapping[str, bytes], asked: Asked, format: str | None) -> Shape:
    values = [v for path, data in files.items() for v in _values(data, path, asked, format)]
    places = [asked.records] if asked.records else [None, *_record_places(values)]
    readings = [_reading(values, place, asked) for place in places]
    best = min(readings, key=lambda reading: reading.rank)
    if not any(reading.scenarios for reading in readings):
        raise CannotCheck("holds no scenario", next(iter(files)))
    rivals = [r for r in readings if r.rank == best.rank or max(r.rank, best.rank) <= _ID]
    if len(rivals) > 1 and best.rank < _NOTHING:
        options = some([f"--records {shell_word(r.records or '.')}" for r in rivals])
        raise CannotCheck(f"the scenarios could be in more than one place; pass one of: {options}")
    if best.rank == _NOTHING and not asked.id:
        fields = some([brief(name) for name in _fields(best.scenarios)])
        raise CannotCheck(
            f"no field is unique; pass --id once for each part of the id (fields: {fields})"
        )
    if len(best.ids) > 1:
        options = some([" ".join(f"--id {shell_word(part)}" for part in id_) for id_ in best.ids])
        raise CannotCheck(f"more than one field could be the id; pass one of: {options}")
    id_ = asked.id or (best.ids[0] if best.ids else Shape().id)
    is_litmus = set(id_) == set(_LITMUS_ID)
    return Shape(
        id=id_,
        id_hash=any(
            _is_prose(dotted.get(s, part), best.rank) for s in best.scenarios for part in id_
        ),
        severity=_severity(best.scenarios, asked.severity),
        records=None if best.records == "." else best.records,
        ignore=_WRITTEN_BACK if is_litmus else (),
        format=format,
    )


def guess_format(data: bytes) -> str | None:
    """For a file whose extension does not tell."""
    for format in ("json", "jsonl", "yaml"):
        try:
            if all(isinstance(value, dict | list) for value in _values(data, "", None, format)):
                return format
        except CannotCheck:
            continue
    return None


def _values(data: bytes, path: str, asked: Asked | None, configured: str | None) -> list[Any]:
    """What a file holds, with rows and several documents as one list."""
    format = scenarios.format_for(path, configured)
    if format == "jsonl":
        return [[record for _, record in json_file.read_lines(data, path)]]
    if format in ("csv", "tsv"):
        wanted = set((asked and asked.id) or table_file.likely_header(data, path))
        rows = table_file.read(
            data, path, wanted.issubset, f"the columns {', '.join(sorted(wanted))}"
        )
        return [[row for _, row in rows]]
    found = [document.value for document in scenarios.documents(data, path, format)]
    return found if len(found) == 1 or any(isinstance(v, list) for v in found) else [found]


def _is_collection(value: Any) -> bool:
    items = list(value.values()) if isinstance(value, dict) else value
    return isinstance(items, list) and bool(items) and all(isinstance(item, dict) for item in items)


def _record_places(values: Sequence[Any]) -> list[str]:
    """The fields in which every file that is a mapping holds a collection."""
    mappings = [value for value in values if isinstance(value, dict)]
    first = mappings[0] if mappings else {}
    nested = (
        f"{key}.{inner}"
        for key, v in first.items()
        if isinstance(v, dict)
        for inner in v
        if isinstance(v[inner], list)
    )
    return [p for p in (*first, *nested) if all(_is_collection(dotted.get(m, p)) for m in mappings)]


def _reading(values: Sequence[Any], place: str | None, asked: Asked) -> _Reading:
    found: Records = []
    keys: list[str] = []
    for value in values:
        if place not in (None, ".") and isinstance(value, dict):
            value = dotted.get(value, place or "")
        if isinstance(value, dict) and _is_collection(value):
            keys += value
            value = list(value.values())
        found += (
            item
            for item in (value if isinstance(value, list) else [value])
            if isinstance(item, dict)
        )
    if asked.id:
        holds_id = any(all(dotted.find(record, part) for part in asked.id) for record in found)
        is_flat = any(part in record for record in found for part in asked.id)
        return _Reading(
            _ID if holds_id else _NOTHING, place, [asked.id] if is_flat or holds_id else [], found
        )
    rank, ids = _id_candidates(found)
    if keys and len(set(keys)) == len(keys) == len(found):
        # One key above mappings of mappings is a wrapper, and no id.
        is_wrapper = len(keys) == len(values) and all(map(_is_collection, found))
        by_key = _NOTHING if is_wrapper else _INNER_KEYS if place else _TOP_KEYS
        keys_agree = any(str(dotted.get(found[0], id_[0])) == keys[0] for id_ in ids)
        if not keys_agree:
            return _Reading(by_key, place, [], found)
    if rank > _SOME_ID and place is None and len(found) == 1 and _record_places(values):
        rank = _NOTHING  # any field of one lone mapping is unique
    return _Reading(rank, place, ids, found)


def _leaves(record: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < 2:
            yield from _leaves(value, f"{prefix}{key}.")
        elif not isinstance(value, dict | list):
            yield prefix + key


def _fields(records: Records) -> list[str]:
    step = len(records) // 1000 + 1
    return list(dict.fromkeys(name for record in records[::step] for name in _leaves(record)))


def _name(field: str) -> str:
    return re.sub(r"(?<=[a-z])(?=I[dD]$)|[ -]", "_", field.rpartition(".")[2].strip()).lower()


def _id_candidates(records: Records) -> tuple[int, list[tuple[str, ...]]]:
    fields = _fields(records)

    def is_unique(id_: tuple[str, ...]) -> bool:
        seen = set()
        for record in records:
            parts = tuple(dotted.get(record, part) for part in id_)
            if (
                any(part in (None, "") or isinstance(part, dict | list) for part in parts)
                or parts in seen
            ):
                return False
            seen.add(parts)
        return True

    def unique(names: Sequence[str], size: int = 1) -> list[tuple[str, ...]]:
        found = list(filter(is_unique, combinations(names[:50], size)))
        return [id_ for id_ in found if "." not in id_[0]] or found

    some_ids = [field for field in fields if re.search(r"(^|_)(uu|u)?id$", _name(field))]
    if set(_LITMUS_ID).issubset(fields) and not {"id", "scenario_id"} & set(fields):
        return _SOME_ID, [_LITMUS_ID]
    for rank, name in ((_SCENARIO_ID, "scenario_id"), (_ID, "id")):
        named = [field for field in fields if _name(field) == name]
        if found := unique(named):
            return rank, found
        # Missing or repeated somewhere: the reader will say where.
        if own := [field for field in named if "." not in field]:
            return rank, [
                pair for pair in unique(some_ids, 2) if own[0] in pair and not unique(some_ids)
            ] or [(own[0],)]
    names = (
        [field for field in fields if _name(field) in group]
        for group in (("name", "key", "slug"), ("title",))
    )
    texts = [f for f in fields if all(isinstance(dotted.get(r, f), str) for r in records[:100])]
    for rank, candidates, size in (
        (_SOME_ID, some_ids, 1),
        (_SOME_ID, some_ids, 2),
        *((_NAME, n, 1) for n in names),
        (_UNIQUE, texts, 1),
    ):
        if records and (found := unique(candidates, size)):
            return rank, found
    return _NOTHING, []


def _is_prose(value: Any, rank: int) -> bool:
    """Whether an id would put scenario text into logs."""
    spaces = 0 if rank == _UNIQUE else 4
    return isinstance(value, str) and (
        len(value) > 80
        or len(value.split()) > spaces + 1
        or (rank == _UNIQUE and not value.isascii())
    )


def _severity(records: Records, asked: str | None) -> str | None:
    if asked:
        return None if asked.lower() in ("none", "null") else asked
    fields = [
        f for f in _fields(records) if re.fullmatch(_SEVERITY_FIELD, f.rpartition(".")[2].strip())
    ]
    named = [
        field
        for field in fields
        if _name(field) == "severity" and any(label(dotted.get(r, field)) for r in records)
    ]
    labelled = [
        f for f in fields if any(label(dotted.get(record, f)) in SEVERITIES for record in records)
    ]
    found = [field for field in named if "." not in field] or named or labelled
    if len(found) > 1:
        options = some([f"--severity {shell_word(field)}" for field in (*found, "none")])
        raise CannotCheck(f"more than one field could be the severity; pass one of: {options}")
    return found[0] if found else None
