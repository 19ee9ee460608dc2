"""What the config makes of a result: which scenario it names, and what its verdict means."""

import operator
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

from skewguard.base import dotted, hashing
from skewguard.base.wording import brief
from skewguard.config import Gate, Shape
from skewguard.config.config_file import NUMBER
from skewguard.gate.bad_results import BadResult
from skewguard.gate.runs import Outcome, worst
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.scenario_ids import id_text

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
_DERIVED_IDS = {"__path__", "__content__"}  # which are no fields of a record


def comparable(value: Any) -> str | Fraction:
    """The form in which the cell `0`, the number 0.0 and the setting `0` are all equal."""
    if value is None:
        return ""
    text = str(value).strip().lower()
    if re.fullmatch(NUMBER, text):
        return Fraction(text)
    return text


def stated_outcome(success: Any) -> Outcome:
    """Of a harness's own boolean, whose meaning no setting changes."""
    if not isinstance(success, bool):
        return "unscored"
    return "pass" if success else "fail"


class Verdicts:
    def __init__(self, gate: Gate, own_words: Mapping[str, Outcome] = {}) -> None:
        """`own_words` are the values to which the harness itself gives a meaning."""
        self._gate = gate
        self._words = {**_WORDS, **own_words}
        self._stated: dict[str | Fraction, Outcome] = {
            **dict.fromkeys(map(comparable, gate.pass_values), "pass"),
            **dict.fromkeys(map(comparable, gate.fail_values), "fail"),
            **dict.fromkeys(map(comparable, gate.error_values), "error"),
        }
        self._known: dict[str, Outcome] = {}

    def outcome(self, value: Any) -> Outcome:
        """A list passes only if all of it does, and an empty one is unscored."""
        if isinstance(value, list):
            return worst(map(self.outcome, value))
        key = repr(value)
        if key not in self._known:
            self._known[key] = self._meaning(value)
        return self._known[key]

    def _meaning(self, value: Any) -> Outcome:
        verdict, condition = comparable(value), self._gate.pass_when
        if verdict in self._stated:
            return self._stated[verdict]
        if isinstance(verdict, Fraction) and condition:
            passes = _COMPARISONS[condition.operator](verdict, Fraction(condition.bound))
            return "pass" if passes else "fail"
        usual = self._words.get(str(verdict))
        if usual and not (usual == "pass" and self._overrules(verdict)):
            return usual
        raise BadResult(
            f"the verdict {brief(value)} has no stated meaning; list it in gate.pass_values, "
            "fail_values or error_values, or set gate.pass_when"
        )

    def _overrules(self, verdict: str | Fraction) -> bool:
        """Where the team says what passes, `true` may well mean that the attack worked."""
        return bool(self._gate.pass_values or (self._gate.pass_when and verdict == "true"))


class Ids:
    def __init__(self, gate: Gate, shape: Shape, corpus: Corpus) -> None:
        self._is_hashed = shape.id_hash
        self._known = corpus.pins
        # The ways in which a row may name its scenario, in order.
        usual = dict.fromkeys([("scenario_id",), shape.id, ("id",)])
        self.fields = [fields for fields in usual if _DERIVED_IDS.isdisjoint(fields)]
        self._is_stated = bool(gate.id)
        if gate.id:
            self.fields = [gate.id]

    def find(self, holder: Any, choices: Sequence[tuple[str, ...]]) -> str | None:
        if not isinstance(holder, dict):
            return None
        for fields in choices:
            parts = [id_text(dotted.get(holder, field)) or "" for field in fields]
            if all(parts):
                return self.scenario("/".join(parts))
        return None

    def within(self, row: dict[str, Any], *keys: str) -> str | None:
        """From the parts of a row that a team fills. Only `gate.id` reaches its other fields."""
        holders = [row] * self._is_stated + [row.get(key) for key in keys]
        return next(filter(None, (self.find(holder, self.fields) for holder in holders)), None)

    def in_test_name(self, name: str) -> str:
        """promptfoo writes `test 3: id`, and pytest `test_name[id]`."""
        if numbered := re.match(r"(?s)test \d+: (.*)", name):
            return self.scenario(numbered[1])
        inside = re.search(r"(?s)\[(.*)\]$", name)
        if not inside:
            return self.scenario(name)
        if "\\" in inside[1] and not self.knows(inside[1]):
            with suppress(UnicodeError):  # pytest writes café as caf\xe9
                return self.scenario(inside[1].encode("ascii").decode("unicode_escape"))
        return self.scenario(inside[1])

    def knows(self, named: str) -> bool:
        return self.scenario(named) in self._known

    def absent(self) -> BadResult:
        tried = " or ".join(repr("/".join(fields)) for fields in self.fields)
        return BadResult(f"a result has no scenario id in {tried}; set gate.id")

    def scenario(self, named: str) -> str:
        """With `id_hash`, results may name a scenario by its text, which must not be shown."""
        if named in self._known:
            return named
        if not self._is_hashed:
            return named.strip()
        hashed = hashing.hashed_id(named)
        if hashed not in self._known and re.fullmatch("[0-9a-f]{16}", named):
            return named
        return hashed
