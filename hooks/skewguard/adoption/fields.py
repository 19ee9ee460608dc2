"""Which field of some records is their id, and which their severity."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto
from itertools import combinations
from typing import Any

from skewguard.base import dotted
from skewguard.base.severities import SEVERITIES, label

Records = list[dict[str, Any]]
Id = tuple[str, ...]

LITMUS_ID = ("category_id", "task_id")
_SEVERITY_NAME = r"(\w+_)?(severity|level|risk|priority|criticality|impact)"
_SAMPLED, _MOST_CANDIDATES = 1000, 50


class Evidence(IntEnum):
    """Why something is taken for the id, surest first."""

    SCENARIO_ID = auto()
    ID = auto()
    KEYS_OF_THE_FILE = auto()
    ENDS_IN_ID = auto()
    NAME = auto()
    KEYS_OF_A_FIELD = auto()
    MERELY_UNIQUE = auto()
    NONE = auto()


def names(records: Records) -> list[str]:
    """The dotted path of each field that holds a single value."""

    def leaves(record: dict[str, Any], prefix: str) -> Iterator[str]:
        for key, value in record.items():
            if isinstance(value, dict) and prefix.count(".") < 2:
                yield from leaves(value, f"{prefix}{key}.")
            elif not isinstance(value, dict | list):
                yield prefix + key

    sample = records[:: len(records) // _SAMPLED + 1]
    return list(dict.fromkeys(name for record in sample for name in leaves(record, "")))


def id_candidates(records: Records) -> tuple[Evidence, list[Id]]:
    """All the ids that have the surest evidence."""
    fields = names(records)
    id_like = _named(fields, r"(.*_)?(uu|u)?id")
    for evidence, name in ((Evidence.SCENARIO_ID, "scenario_id"), (Evidence.ID, "id")):
        named = _named(fields, name)
        if found := _unique(records, named):
            return evidence, found
        if at_top := _at_top(named):
            return evidence, _completed(at_top[0], records, id_like)
    if set(LITMUS_ID).issubset(fields):
        return Evidence.ENDS_IN_ID, [LITMUS_ID]
    texts = [field for field in fields if isinstance(dotted.get(records[0], field), str)]
    for evidence, candidates, parts in (
        (Evidence.ENDS_IN_ID, id_like, 1),
        (Evidence.ENDS_IN_ID, id_like, 2),
        (Evidence.NAME, _named(fields, "name|key|slug"), 1),
        (Evidence.NAME, _named(fields, "title"), 1),
        (Evidence.MERELY_UNIQUE, texts, 1),
    ):
        if found := _unique(records, candidates, parts):
            return evidence, found
    return Evidence.NONE, []


def _completed(field: str, records: Records, id_like: Sequence[str]) -> list[Id]:
    """For a field that is called the id, but is missing or repeated somewhere.

    It may be half of an id. If not it stands, and the reader says where it fails.
    """
    if _unique(records, id_like):
        return [(field,)]
    pairs = [pair for pair in _unique(records, id_like, parts=2) if field in pair]
    return pairs or [(field,)]


def severity_candidates(records: Records) -> list[str]:
    """Fields that are called severity, or else that sound like it and hold the usual labels."""
    alike = _named(names(records), _SEVERITY_NAME)
    if called_so := [field for field in _named(alike, "severity") if _labels(records, field)]:
        return _at_top(called_so) or called_so
    return [field for field in alike if not _labels(records, field).isdisjoint(SEVERITIES)]


def _labels(records: Records, field: str) -> set[str | None]:
    return {label(dotted.get(record, field)) for record in records} - {None}


def is_prose(id_: Any, evidence: Evidence) -> bool:
    """Whether showing this id would put scenario text into logs."""
    if not isinstance(id_, str):
        return False
    if evidence == Evidence.MERELY_UNIQUE:
        return not re.fullmatch(r"[!-~]{1,80}", id_)
    return len(id_) > 80 or len(id_.split()) > 5


def _at_top(fields: Sequence[str]) -> list[str]:
    return [field for field in fields if "." not in field]


def _named(fields: Sequence[str], regex: str) -> list[str]:
    """By the last part of the path, with `taskId` and `Task ID` read as `task_id`."""

    def folded(field: str) -> str:
        return re.sub(r"(?<=[a-z])(?=I[dD]$)|[ -]", "_", field.rpartition(".")[2].strip()).lower()

    return [field for field in fields if re.fullmatch(regex, folded(field))]


def _unique(records: Records, fields: Sequence[str], parts: int = 1) -> list[Id]:
    """The ids of this many `fields` that every record has, each its own. Top-level ones win."""
    candidates = combinations(fields[:_MOST_CANDIDATES], parts)
    found = [id_ for id_ in candidates if _is_unique(records, id_)]
    return [id_ for id_ in found if "." not in id_[0]] or found


def _is_unique(records: Records, id_: Id) -> bool:
    seen = set()
    for record in records:
        values = tuple(dotted.get(record, field) for field in id_)
        if not all(map(_is_single_value, values)) or values in seen:
            return False
        seen.add(values)
    return True


def _is_single_value(value: Any) -> bool:
    return value not in (None, "") and not isinstance(value, dict | list)
