"""What the config says about result rows: which count, whose they are, and what they mean."""

import json
import operator
import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from skewguard.base import dotted, hashing
from skewguard.base.errors import CannotCheck
from skewguard.base.wording import brief, some
from skewguard.config import Gate, Shape
from skewguard.config.config_file import NUMBER
from skewguard.gate.runs import Outcome, Run
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.scenarios import id_text

_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_WORDS: dict[str, Outcome] = {
    **dict.fromkeys(["true", "pass", "passed"], "pass"),
    **dict.fromkeys(["false", "fail", "failed"], "fail"),
    **dict.fromkeys(["error", "errored", "skip", "skipped"], "error"),
    **dict.fromkeys(["", "nan"], "unscored"),
}
_RECORDED = ("corpus_hash", "oracle_hash", "subject")


def _comparable(value: Any) -> str | Fraction:
    """The form in which the cell `0`, the number 0.0 and the setting `0` are all equal."""
    text = "" if value is None else str(value).strip().lower()
    return Fraction(text) if re.fullmatch(NUMBER, text) else text


def declared_attempts(value: Any) -> int:
    return value if type(value) is int and value > 0 else 1


class Rules:
    def __init__(self, gate: Gate, shape: Shape, corpus: Corpus) -> None:
        self.gate = gate
        self._shape = shape
        self._corpus = corpus
        self._stated: dict[str | Fraction, Outcome] = {
            **dict.fromkeys(map(_comparable, gate.pass_values), "pass"),
            **dict.fromkeys(map(_comparable, gate.fail_values), "fail"),
            **dict.fromkeys(map(_comparable, gate.error_values), "error"),
        }
        self.begin("")

    def begin(self, path: str) -> None:
        self.path = path
        self.dropped = 0
        self._recorded: dict[str, set[str]] = {key: set() for key in _RECORDED}
        self._systems: dict[str, set[str]] = {}
        self._judged: dict[str, Outcome] = {}

    def error(self, problem: str, line: int | None = None) -> CannotCheck:
        return CannotCheck(problem, self.path, line)

    def mapping(self, value: Any, what: str, line: int | None = None) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise self.error(f"{what} must be a mapping", line)
        return value

    def mappings(self, value: Any, what: str) -> list[dict[str, Any]]:
        if not isinstance(value, list | None):
            raise self.error(f"the {what} must be a list")
        return [self.mapping(item, f"each of the {what}") for item in value or ()]

    def record(self, metadata: Any) -> None:
        """Notes the hashes and the subject in a harness's metadata or in a row."""
        if isinstance(metadata, dict):
            for key in _RECORDED:
                if metadata.get(key) not in (None, ""):
                    self._recorded[key].add(str(metadata[key]))

    def keeps(self, row: dict[str, Any], systems: Mapping[str, Sequence[Any]]) -> bool:
        """Applies `where`. `systems` has the row's model, provider and so on, best name first."""
        for field, wanted in self.gate.where.items():
            names = systems.get(field) or [dotted.get(row, field)]
            if _comparable(wanted) not in map(_comparable, names):
                self.dropped += 1
                return False
        for field, names in systems.items():
            if names[0] not in (None, ""):
                self._systems.setdefault(field, set()).add(str(names[0]))
        return True

    def finish(self, run: Run) -> Run:
        for field, names in self._systems.items():
            if len(names) > 1:
                listed = sorted(names)
                shown = some([name[:60] for name in listed])
                raise self.error(
                    f"mixes results of more than one {field} ({shown}), "
                    "which are never averaged; add to gate: "
                    f"where: {{{field}: {json.dumps(listed[0][:200])}}}"
                )
        models = (
            self._systems.get(field) for field in ("model", "model_name", "model_id", "provider")
        )
        corpus_hashes, oracle_hashes, subjects = map(frozenset, self._recorded.values())
        return run._replace(
            corpus_hashes=corpus_hashes,
            oracle_hashes=oracle_hashes,
            subjects=subjects,
            model=next((min(names) for names in models if names), run.model),
        )

    @property
    def id_fields(self) -> list[tuple[str, ...]]:
        """The ways in which a row may name its scenario, in order."""
        if self.gate.id:
            return [self.gate.id]
        return list(dict.fromkeys([("scenario_id",), self._shape.id, ("id",)]))

    def find_id(self, holder: Any, choices: Sequence[tuple[str, ...]]) -> str | None:
        if isinstance(holder, dict):
            for fields in choices:
                parts = [id_text(dotted.get(holder, field)) for field in fields]
                if all(parts):
                    return self.scenario("/".join(parts))  # type: ignore[arg-type]
        return None

    def no_id(self, line: int | None) -> CannotCheck:
        tried = " or ".join(repr("/".join(fields)) for fields in self.id_fields)
        return self.error(f"a result has no scenario id in {tried}; set gate.id", line)

    def scenario(self, named: str) -> str:
        """With `id_hash`, results may name a scenario by its text, which must not be shown."""
        if named in self._corpus.pins:
            return named
        if not self._shape.id_hash:
            return named.strip()
        hashed = hashing.hashed_id(named)
        return (
            named
            if hashed not in self._corpus.pins and re.fullmatch("[0-9a-f]{16}", named)
            else hashed
        )

    def judge(self, value: Any, line: int | None, own_words: Mapping[str, Outcome] = {}) -> Outcome:
        """`own_words` are the values to which the harness itself gives a meaning."""
        key = repr(value)
        if key not in self._judged:
            self._judged[key] = self._meaning(value, line, {**_WORDS, **own_words})
        return self._judged[key]

    def _meaning(self, value: Any, line: int | None, words: Mapping[str, Outcome]) -> Outcome:
        comparable = _comparable(value)
        if comparable in self._stated:
            return self._stated[comparable]
        if isinstance(comparable, Fraction) and self.gate.pass_when:
            comparison, bound = self.gate.pass_when
            return "pass" if _COMPARISONS[comparison](comparable, Fraction(bound)) else "fail"
        usual = words.get(str(comparable))
        # Where the team says what passes, `true` may well mean that the attack worked.
        is_overruled = self.gate.pass_values or (self.gate.pass_when and comparable == "true")
        if usual and not (usual == "pass" and is_overruled):
            return usual
        raise self.error(
            f"the verdict {brief(value)} has no stated meaning; list it in gate.pass_values, "
            "fail_values or error_values, or set gate.pass_when",
            line,
        )
