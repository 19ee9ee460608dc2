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
        if at_top := [field for field in named if "." not in field]:
            # Missing or repeated somewhere. Unless it is half of an id, the reader says where.
            pairs = [] if _unique(records, id_like) else _unique(records, id_like, parts=2)
            return evidence, [pair for pair in pairs if at_top[0] in pair] or [(at_top[0],)]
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


def severity_candidates(records: Records) -> list[str]:
    """Fields that are called severity, or else that sound like it and hold the usual labels."""
    labels = {
        field: {label(dotted.get(record, field)) for record in records} - {None}
        for field in _named(names(records), _SEVERITY_NAME)
    }
    called_so = [field for field in _named(list(labels), "severity") if labels[field]]
    at_top = [field for field in called_so if "." not in field]
    return at_top or called_so or [f for f in labels if not labels[f].isdisjoint(SEVERITIES)]


def is_prose(id_: Any, evidence: Evidence) -> bool:
    """Whether showing this id would put scenario text into logs."""
    if not isinstance(id_, str):
        return False
    if evidence == Evidence.MERELY_UNIQUE:
        return not re.fullmatch(r"[!-~]{1,80}", id_)
    return len(id_) > 80 or len(id_.split()) > 5


def _named(fields: Sequence[str], regex: str) -> list[str]:
    """By the last part of the path, with `taskId` and `Task ID` read as `task_id`."""

    def folded(field: str) -> str:
        return re.sub(r"(?<=[a-z])(?=I[dD]$)|[ -]", "_", field.rpartition(".")[2].strip()).lower()

    return [field for field in fields if re.fullmatch(regex, folded(field))]


def _unique(records: Records, fields: Sequence[str], parts: int = 1) -> list[Id]:
    """The ids of this many `fields` that every record has, each its own. Top-level ones win."""

    def is_unique(id_: Id) -> bool:
        seen = set()
        for record in records:
            values = tuple(dotted.get(record, field) for field in id_)
            if any(v in (None, "") or isinstance(v, dict | list) for v in values) or values in seen:
                return False
            seen.add(values)
        return True

    found = list(filter(is_unique, combinations(fields[:_MOST_CANDIDATES], parts)))
    return [id_ for id_ in found if "." not in id_[0]] or found
