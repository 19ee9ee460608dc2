"""Works out the shape of a corpus where its data leave one reading, and otherwise asks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from skewguard import formats
from skewguard.adoption import fields
from skewguard.adoption.fields import Evidence, Id, Records
from skewguard.base import dotted
from skewguard.base.errors import CannotCheck
from skewguard.base.wording import brief, shell_word, some
from skewguard.config import Shape
from skewguard.formats import Contents, Header

_WHOLE_FILE = "."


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
    values = _read(files, asked, format)
    readings = [_reading(values, place, asked) for place in _places(values, asked)]
    if not any(reading.records for reading in readings):
        raise CannotCheck("holds no scenario", next(iter(files)))
    best = _best(readings, asked)
    id_ = asked.id or next(iter(best.ids), Shape().id)
    return Shape(
        id=id_,
        id_hash=_has_prose_ids(best, id_),
        severity=_severity(best.records, asked.severity),
        records=None if best.place == _WHOLE_FILE else best.place,
        ignore=_written_back(id_),
        format=format,
    )


def guess_format(data: bytes) -> str | None:
    """For a file whose extension does not tell."""
    for format in formats.FORMATS:
        with suppress(CannotCheck):
            if format.is_guessed and _is_structured(format.read(data, "")):
                return format.name
    return None


def _is_structured(contents: Contents) -> bool:
    return all(isinstance(value, dict | list) for value in _values(contents))


def _read(files: Mapping[str, bytes], asked: Asked, configured: str | None) -> list[Any]:
    header = None
    if asked.id:
        header = Header(asked.id, " and ".join(sorted(set(asked.id))))
    values = []
    for path, data in files.items():
        values += _values(formats.format_for(path, configured).read(data, path, header))
    return values


def _values(contents: Contents) -> list[Any]:
    """What a file holds, with its rows or its several documents as one list."""
    if not contents.documents:
        return [[row for _, row in contents.rows]]
    values = [document.value for document in contents.documents]
    if len(values) == 1 or any(isinstance(value, list) for value in values):
        return values
    return [values]


def _places(values: Sequence[Any], asked: Asked) -> list[str]:
    """Where in each file the scenarios could be."""
    if asked.records:
        return [asked.records]
    return [_WHOLE_FILE, *_collections(values)]


def _is_collection(value: Any) -> bool:
    """Whether it is a list or a mapping of records."""
    if isinstance(value, dict):
        value = list(value.values())
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _collections(values: Sequence[Any]) -> list[str]:
    """The fields in which every file that is a mapping holds a collection."""
    mappings = [value for value in values if isinstance(value, dict)]
    if not mappings:
        return []
    return [
        place
        for place in _fields_and_inner_lists(mappings[0])
        if all(_is_collection(dotted.get(mapping, place)) for mapping in mappings)
    ]


def _fields_and_inner_lists(mapping: dict[str, Any]) -> Iterator[str]:
    for key, value in mapping.items():
        yield key
        if isinstance(value, dict):
            yield from (f"{key}.{name}" for name, item in value.items() if isinstance(item, list))


def _records(values: Iterable[Any]) -> Records:
    records = []
    for value in values:
        if isinstance(value, dict):
            records.append(value)
        elif isinstance(value, list):
            records += [item for item in value if isinstance(item, dict)]
    return records


def _reading(values: Sequence[Any], place: str, asked: Asked) -> _Reading:
    """The corpus, supposing that its scenarios are at `place` in each file."""
    held = [_held_at(place, value) for value in values]
    if by_key := _reading_by_key(held, place, asked):
        return by_key
    records = _records(held)
    evidence, ids = _ids(records, asked)
    is_wrapper = place == _WHOLE_FILE and len(records) == 1 and bool(_collections(values))
    if is_wrapper and evidence > Evidence.ENDS_IN_ID:
        evidence = Evidence.NONE  # any field of one lone mapping is unique
    return _Reading(place, records, evidence, ids)


def _held_at(place: str, value: Any) -> Any:
    if place == _WHOLE_FILE or not isinstance(value, dict):
        return value
    return dotted.get(value, place)


def _reading_by_key(held: Sequence[Any], place: str, asked: Asked) -> _Reading | None:
    """As mappings from id to scenario, if that is what they are."""
    if not all(map(_is_mapping_of_records, held)):
        return None
    keys, records = [], []
    for mapping in held:
        keys += mapping.keys()
        records += mapping.values()
    evidence, ids = _ids(records, asked)
    for id_ in ids:
        if _repeats_keys(id_[0], records, keys):
            return _Reading(place, records, evidence, [id_])
    if evidence <= Evidence.ID or not _could_be_ids(keys, records, files=len(held)):
        return None
    if place == _WHOLE_FILE:
        return _Reading(place, records, Evidence.KEYS_OF_THE_FILE, (), keys)
    return _Reading(place, records, Evidence.KEYS_OF_A_FIELD, (), keys)


def _is_mapping_of_records(value: Any) -> bool:
    return isinstance(value, dict) and _is_collection(value)


def _repeats_keys(field: str, records: Records, keys: Sequence[str]) -> bool:
    return all(
        str(dotted.get(record, field)) == key for record, key in zip(records, keys, strict=True)
    )


def _could_be_ids(keys: Sequence[str], records: Records, files: int) -> bool:
    """Not if they repeat, or if each file has one key that merely wraps its scenarios."""
    are_wrappers = len(keys) == files and all(map(_is_collection, records))
    return not are_wrappers and len(set(keys)) == len(keys)


def _ids(records: Records, asked: Asked) -> tuple[Evidence, list[Id]]:
    if records and not asked.id:
        return fields.id_candidates(records)
    if any(all(dotted.find(record, field) for field in asked.id) for record in records):
        return Evidence.ID, [asked.id]
    return Evidence.NONE, []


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


def _has_prose_ids(reading: _Reading, id_: Id) -> bool:
    parts = (dotted.get(record, field) for record in reading.records for field in id_)
    return any(fields.is_prose(text, reading.evidence) for text in reading.keys or parts)


def _severity(records: Records, asked: str | None) -> str | None:
    if asked and asked.lower() in ("none", "null"):
        return None
    if asked:
        return asked
    found = fields.severity_candidates(records)
    choices = [[field] for field in found]
    _ask_if_several("more than one field could be the severity", "--severity", choices)
    return next(iter(found), None)


def _written_back(id_: Id) -> tuple[str, ...]:
    """The fields that the LITMUS harness writes into its own corpus, if this is one."""
    if set(id_) == set(fields.LITMUS_ID):
        return ("judgement", "reason")
    return ()


def _ask_if_several(problem: str, option: str, choices: Sequence[Sequence[str]]) -> None:
    if len(choices) > 1:
        spelt = [" ".join(f"{option} {shell_word(part)}" for part in choice) for choice in choices]
        raise CannotCheck(f"{problem}; pass one of: {some(spelt)}")
