"""A digest of each scenario without its id, its severity and its expectation."""

from collections.abc import Iterable
from typing import Any

from skewguard.base import dotted, hashing
from skewguard.base.wording import is_label
from skewguard.config import Shape
from skewguard.lockstep.scenarios import ScenarioFile
from skewguard.lockstep.suite_state import SuiteState


def digests(state: SuiteState) -> Iterable[tuple[str, str]]:
    shape, snapshot = state.suite.shape, state.snapshot
    if shape.per_folder:
        return _of_records(state.records(), shape)

    def scan(data: bytes, path: str) -> list[tuple[str, str]]:
        records = ScenarioFile(snapshot.behind_pointer(path, data), path, shape).records()
        return _of_records(((id_, record) for id_, record, _ in records), shape)

    paths = list(dict.fromkeys(state.corpus.paths.values()))
    by_file = state.cache.map(("copies", state.suite.name, shape), snapshot, paths, scan)
    return (pair for pairs in by_file for pair in pairs)


def _of_records(
    records: Iterable[tuple[str, dict[str, Any]]], shape: Shape
) -> list[tuple[str, str]]:
    labels = [*shape.ignore, *filter(None, (shape.severity, shape.expected))]
    ids = () if shape.id_hash else shape.id_fields
    found = []
    for id_, record in records:
        # An id that is the prompt stays, or any two scenarios with the same labels would be equal.
        names = [field for field in ids if not _is_a_sentence(dotted.get(record, field))]
        rest = dotted.without(record, [*labels, *names])
        # It must hold more than labels.
        if any(" " in text or not is_label(text) for text in dotted.strings(rest)):
            found.append((id_, hashing.digest(rest)))
    return found


def _is_a_sentence(value: Any) -> bool:
    return isinstance(value, str) and " " in value and not is_label(value)
