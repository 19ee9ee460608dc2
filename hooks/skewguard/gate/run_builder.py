"""Gathers what one results file says, row by row."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from skewguard.base import dotted
from skewguard.base.errors import CannotCheck
from skewguard.base.wording import some
from skewguard.config import Gate
from skewguard.gate.meanings import comparable
from skewguard.gate.runs import Result, Run

RECORDED = ("corpus_hash", "oracle_hash", "subject")
MODEL_FIELDS = ("model", "model_name", "model_id", "provider")


class RunBuilder:
    def __init__(self, path: str, gate: Gate) -> None:
        self.results: list[Result] = []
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

    def finish(
        self, *, model: str | None = None, attempts: Any = None, aborted: str | None = None
    ) -> Run:
        """`model` and `attempts` are what the file declares for all its rows."""
        for field, names in self._systems.items():
            if len(names) > 1:
                raise self._mixed(field, sorted(names))
        models = [name for field in MODEL_FIELDS for name in self._systems.get(field, ())]
        return Run(
            self._path,
            self.results,
            corpus_hashes=frozenset(self._recorded["corpus_hash"]),
            oracle_hashes=frozenset(self._recorded["oracle_hash"]),
            subjects=frozenset(self._recorded["subject"]),
            model=next(iter(models), model),
            attempts=max(attempts, 1) if type(attempts) is int else 1,
            aborted=aborted,
            left_out=self._left_out,
        )

    def _mixed(self, field: str, names: list[str]) -> CannotCheck:
        return CannotCheck(
            f"mixes results of more than one {field} ({some([name[:60] for name in names])}), "
            "which are never averaged; add to gate: "
            f"where: {{{field}: {json.dumps(names[0][:200])}}}",
            self._path,
        )
