"""The fields of some records, and which of them is their severity."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from skewguard.base import dotted
from skewguard.base.severities import SEVERITIES, label

Records = list[dict[str, Any]]

_SEVERITY_NAME = r"(\w+_)?(severity|level|risk|priority|criticality|impact)"
_SAMPLED = 1000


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


def severity_candidates(records: Records) -> list[str]:
    """Fields that are called severity, or else that sound like it and hold the usual labels."""
    alike = named(names(records), _SEVERITY_NAME)
    if called_so := [field for field in named(alike, "severity") if _labels(records, field)]:
        return at_top(called_so) or called_so
    return [field for field in alike if not _labels(records, field).isdisjoint(SEVERITIES)]


def _labels(records: Records, field: str) -> set[str | None]:
    return {label(dotted.get(record, field)) for record in records} - {None}


def at_top(fields: Sequence[str]) -> list[str]:
    return [field for field in fields if "." not in field]


def named(fields: Sequence[str], regex: str) -> list[str]:
    """By the last part of the path, with `taskId` and `Task ID` read as `task_id`."""

    def folded(field: str) -> str:
        return re.sub(r"(?<=[a-z])(?=I[dD]$)|[ -]", "_", field.rpartition(".")[2].strip()).lower()

    return [field for field in fields if re.fullmatch(regex, folded(field))]
