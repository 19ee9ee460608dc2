"""Works out the shape of a corpus where its data leave one reading, and otherwise asks."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from skewguard.adoption import fields
from skewguard.adoption.fields import Evidence, Id, Records
from skewguard.base import dotted
from skewguard.base.errors import CannotCheck
from skewguard.base.wording import brief, shell_word, some
from skewguard.config import Shape
from skewguard.formats import json_file, table_file
from skewguard.lockstep import scenarios

_WHOLE_FILE = "."
_WRITTEN_BACK = ("judgement", "reason")  # by the LITMUS harness, into its own corpus


class Asked(NamedTuple):
    """What the user has settled."""

    id: Id = ()
    severity: str | None = None
    records: str | None = None


class _Reading(NamedTuple):
    place: str
    records: Records
    evidence: Evidence
    ids: Sequence[Id]
    keys: Sequence[str] = ()  # where these are the ids


def survey(files: Mapping[str, bytes], asked: Asked, format: str | None) -> Shape:
    values = [value for path, data in files.items() for value in _values(data, path, asked, format)]
    places = [asked.records] if asked.records else [_WHOLE_FILE, *_collections(values)]
    readings = [_reading(values, place, asked) for place in places]
    if not any(reading.records for reading in readings):
        raise CannotCheck("holds no scenario", next(iter(files)))
    best = _best(readings, asked)
    id_ = asked.id or (best.ids[0] if best.ids else Shape().id)
    shown = best.keys or (dotted.get(record, field) for record in best.records for field in id_)
    return Shape(
        id=id_,
        id_hash=any(fields.is_prose(text, best.evidence) for text in shown),
        severity=_severity(best.records, asked.severity),
        records=None if best.place == _WHOLE_FILE else best.place,
        ignore=_WRITTEN_BACK if set(id_) == set(fields.LITMUS_ID) else (),
        format=format,
    )


def guess_format(data: bytes) -> str | None:
    """For a file whose extension does not tell."""
    for format in ("json", "jsonl", "yaml"):
        with suppress(CannotCheck):
            if all(isinstance(value, dict | list) for value in _values(data, "", Asked(), format)):
                return format
    return None


def _values(data: bytes, path: str, asked: Asked, configured: str | None) -> list[Any]:
    """What a file holds, with its rows or its several documents as one list."""
    format = scenarios.format_for(path, configured)
    if format == "jsonl":
        return [[record for _, record in json_file.read_lines(data, path)]]
    if format in ("csv", "tsv"):
        columns = set(asked.id or table_file.likely_header(data, path))
        rows = table_file.read(data, path, columns.issubset, " and ".join(sorted(columns)))
        return [[row for _, row in rows]]
    found = [document.value for document in scenarios.documents(data, path, format)]
    return found if len(found) == 1 or any(isinstance(value, list) for value in found) else [found]


def _is_collection(value: Any) -> bool:
    items = list(value.values()) if isinstance(value, dict) else value
    return isinstance(items, list) and bool(items) and all(isinstance(item, dict) for item in items)


def _collections(values: Sequence[Any]) -> list[str]:
    """The fields in which every file that is a mapping holds a collection."""
    mappings = [value for value in values if isinstance(value, dict)]
    places = []
    for key, value in (mappings[0] if mappings else {}).items():
        inner = value.items() if isinstance(value, dict) else ()
        places += [key, *(f"{key}.{name}" for name, item in inner if isinstance(item, list))]
    return [p for p in places if all(_is_collection(dotted.get(file, p)) for file in mappings)]


def _records(values: Iterable[Any]) -> Records:
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return [item for item in items if isinstance(item, dict)]


def _reading(values: Sequence[Any], place: str, asked: Asked) -> _Reading:
    """The corpus, supposing that its scenarios are at `place` in each file."""
    held = values
    if place != _WHOLE_FILE:
        held = [dotted.get(value, place) if isinstance(value, dict) else value for value in values]
    if by_key := _reading_by_key(held, place, asked):
        return by_key
    records = _records(held)
    evidence, ids = _ids(records, asked)
    is_wrapper = place == _WHOLE_FILE and len(records) == 1 and bool(_collections(values))
    if is_wrapper and evidence > Evidence.ENDS_IN_ID:
        evidence = Evidence.NONE  # any field of one lone mapping is unique
    return _Reading(place, records, evidence, ids)


def _reading_by_key(held: Sequence[Any], place: str, asked: Asked) -> _Reading | None:
    """As mappings from id to scenario, if that is what they are."""
    if not all(isinstance(value, dict) and _is_collection(value) for value in held):
        return None
    keys = [key for mapping in held for key in mapping]
    records = [record for mapping in held for record in mapping.values()]
    evidence, ids = _ids(records, asked)
    for id_ in ids:
        if all(str(dotted.get(r, id_[0])) == key for key, r in zip(keys, records, strict=True)):
            return _Reading(place, records, evidence, [id_])
    is_wrapper = len(keys) == len(held) and all(map(_is_collection, records))
    if is_wrapper or evidence <= Evidence.ID or len(set(keys)) < len(keys):
        return None
    evidence = Evidence.KEYS_OF_THE_FILE if place == _WHOLE_FILE else Evidence.KEYS_OF_A_FIELD
    return _Reading(place, records, evidence, (), keys)


def _ids(records: Records, asked: Asked) -> tuple[Evidence, list[Id]]:
    if not asked.id:
        return fields.id_candidates(records) if records else (Evidence.NONE, [])
    is_held = any(all(dotted.find(record, field) for field in asked.id) for record in records)
    return (Evidence.ID, [asked.id]) if is_held else (Evidence.NONE, [])


def _best(readings: Sequence[_Reading], asked: Asked) -> _Reading:
    best = min(readings, key=lambda reading: reading.evidence)
    if best.evidence == Evidence.NONE:
        if asked.id:
            return best  # the reader says which scenario lacks it
        known = some(list(map(brief, fields.names(best.records))))
        raise CannotCheck(f"no field is unique; pass --id once for each part of the id: {known}")
    as_sure = max(best.evidence, Evidence.ID)
    places = [[reading.place] for reading in readings if reading.evidence <= as_sure]
    _ask_if_several("the scenarios could be in more than one place", "--records", places)
    _ask_if_several("more than one field could be the id", "--id", best.ids)
    return best


def _severity(records: Records, asked: str | None) -> str | None:
    if asked:
        return None if asked.lower() in ("none", "null") else asked
    found = fields.severity_candidates(records)
    _ask_if_several("more than one field could be the severity", "--severity", [[f] for f in found])
    return found[0] if found else None


def _ask_if_several(problem: str, option: str, choices: Sequence[Sequence[str]]) -> None:
    if len(choices) > 1:
        spelt = [" ".join(f"{option} {shell_word(part)}" for part in choice) for choice in choices]
        raise CannotCheck(f"{problem}; pass one of: {some(spelt)}")
