"""Gathers what one results file says, row by row."""

from collections.abc import Mapping, Sequence
from typing import Any

from skewguard.base import dotted
from skewguard.config import Gate
from skewguard.gate.meanings import comparable
from skewguard.gate.runs import Result, Run

RECORDED = ("corpus_hash", "oracle_hash", "subject")
MODEL_FIELDS = ("model", "model_name", "model_id", "provider")


class RunBuilder:
    def __init__(self, path: str, gate: Gate) -> None:
        self.results: list[Result] = []
        self.numbers_attempts = False
        self._path = path
        self._where = gate.where
        self._left_out = 0
        self._recorded: dict[str, set[str]] = {key: set() for key in RECORDED}
        self._systems: dict[str, set[str]] = {}

    def record(self, metadata: Any) -> None:
        """Notes the hashes and the subject in a harness's metadata or in a row."""
        if isinstance(metadata, dict):
            for key in RECORDED:
                if metadata.get(key) not in (None, ""):
                    self._recorded[key].add(str(metadata[key]))

    def keeps(self, row: dict[str, Any], systems: Mapping[str, Sequence[Any]]) -> bool:
        """Applies `where`. `systems` has the row's model, provider and so on, best name first."""
        for field, wanted in self._where.items():
            names = systems.get(field) or [dotted.get(row, field)]
            if comparable(wanted) not in map(comparable, names):
                self._left_out += 1
                return False
        for field, names in systems.items():
            if names[0] not in (None, ""):
                self._systems.setdefault(field, set()).add(str(names[0]))
        return True

    def finish(self, **declared: Any) -> Run:
        """`declared` are further fields of the run, which the file states for all its rows."""
        run = Run(
            self._path,
            self.results,
            corpus_hashes=frozenset(self._recorded["corpus_hash"]),
            oracle_hashes=frozenset(self._recorded["oracle_hash"]),
            subjects=frozenset(self._recorded["subject"]),
            systems={field: sorted(names) for field, names in self._systems.items()},
            numbers_attempts=self.numbers_attempts,
            left_out=self._left_out,
            **declared,
        )
        models = [name for field in MODEL_FIELDS for name in run.systems.get(field, ())]
        return run._replace(model=next(iter(models), run.model))


def declared_attempts(value: Any) -> int | None:
    if type(value) is int and value > 0:
        return value
    return None
