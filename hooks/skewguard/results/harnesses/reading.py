"""What every reader needs: which scenario a row names, what its verdict means, and errors."""

import operator
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction
from typing import Any

from skewguard.base import dotted, hashing
from skewguard.base.errors import CannotCheck
from skewguard.base.wording import brief, json_text, some
from skewguard.config import Gate, Reading, Shape
from skewguard.config.config_file import NUMBER
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.scenario_ids import id_text
from skewguard.results.table import Outcome, Result, Run, errored, worst

Fields = dict[str, Any]

RECORDED = ("corpus_hash", "oracle_hash", "subject")
MODEL_FIELDS = ("model", "model_name", "model_id", "provider")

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
_FIELD_NAME = r"[\w.-]{1,80}"  # any other key may be scenario text


class BadResult(Exception):
    """What is wrong, and any settings that would mend it. Whoever knows the place adds that."""

    def __init__(self, problem: str, **settings: Any) -> None:
        super().__init__(problem)
        self.settings = settings

    def at(self, path: str, line: int | None = None, gate: Gate | None = None) -> CannotCheck:
        if not self.settings:
            return CannotCheck(str(self), path, line)
        # With all that is set already, so that pasting it drops no threshold.
        settings = {**(gate.as_written if gate else {}), **self.settings}
        block = ", ".join(f"{key}: {json_text(value)}" for key, value in settings.items())
        return CannotCheck(f"{self}. Give the suite this block: gate: {{{block}}}", path, line)


@contextmanager
def placed(path: str, line: int | None = None) -> Iterator[None]:
    try:
        yield
    except BadResult as error:
        raise error.at(path, line) from None


def mapping(value: Any, what: str) -> Fields:
    if not isinstance(value, dict):
        raise BadResult(f"{what} must be a mapping")
    return value


def mappings(value: Any, what: str) -> list[Fields]:
    if not isinstance(value, list | None):
        raise BadResult(f"the {what} must be a list")
    return [mapping(item, f"each of the {what}") for item in value or ()]


def check_scorers(wanted: Iterable[str], present: Collection[str]) -> None:
    """A name that nothing has is a slip in the config, and no fault of the run."""
    for name in wanted:
        if present and name not in present:
            listed = some(sorted(map(brief, present)))
            raise BadResult(
                f"gate.scorers names {name!r}, which no result has; they have: {listed}"
            )


def record(run: Run, metadata: Any) -> None:
    """Notes the hashes and the subject in a harness's metadata or in a row."""
    if not isinstance(metadata, dict):
        return
    for name, hashes in run.hashes.items():
        if (value := metadata.get(f"{name}_hash")) not in (None, ""):
            hashes.add(hashing.normalised(str(value)))
    if metadata.get("subject") not in (None, ""):
        run.subjects.add(str(metadata["subject"]))


def keeps(run: Run, reading: Reading, row: Fields, systems: Mapping[str, Sequence[Any]]) -> bool:
    """Applies `where`. `systems` has the row's model, provider and so on, best name first."""
    for field, wanted in reading.where.items():
        names = systems.get(field) or [dotted.get(row, field)]
        if comparable(wanted) not in map(comparable, names):
            run.left_out += 1
            return False
    for field, names in systems.items():
        if names[0] not in (None, ""):
            run.systems.setdefault(field, set()).add(str(names[0]))
    return True


def no_answer(result: Result, kind: str, reading: Reading) -> None:
    """Makes an error of a `cached` or an `empty` answer, unless the config allows that kind."""
    if kind not in reading.allow_answers and result.outcome != "foreign":
        result.grade(errored(result.grades))
        result.cause = f"its answer is {kind}"


def refuse_settings(reading: Reading, why: str, *keys: str) -> None:
    """Refuses the settings that a reader cannot obey, since ignoring one could give a pass."""
    for key in keys:
        if getattr(reading, key):
            raise BadResult(f"gate.{key} has no effect here: {why}")


def declared_attempts(value: Any) -> int | None:
    return value if type(value) is int and value > 0 else None


def texts(holder: str, value: Any) -> Iterator[tuple[str, str]]:
    """Each text of a string or of chat messages, after its holder. A role is one holder."""
    if isinstance(value, str):
        yield holder, value
    elif isinstance(value, list):
        for message in value:
            if isinstance(message, str):
                yield holder, message
            elif isinstance(message, dict):
                role = f"{holder}.{message.get('role')}"
                yield from ((role, text) for text in _content(message.get("content")))


def _content(content: Any) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    elif isinstance(content, list):
        for part in content:
            text = part.get("text") if isinstance(part, dict) else None
            # An Inspect summary has "(Image)" and the like in place of media.
            if isinstance(text, str) and not re.fullmatch(r"\(\w+\)", text):
                yield text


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
    def __init__(self, reading: Reading, own_words: Mapping[str, Outcome] = {}) -> None:
        """`own_words` are the values to which the harness itself gives a meaning."""
        self._reading = reading
        self._words = {**_WORDS, **own_words}
        self._stated: dict[str | Fraction, Outcome] = {
            **dict.fromkeys(map(comparable, reading.pass_values), "pass"),
            **dict.fromkeys(map(comparable, reading.fail_values), "fail"),
            **dict.fromkeys(map(comparable, reading.error_values), "error"),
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
        verdict, condition = comparable(value), self._reading.pass_when
        if verdict in self._stated:
            return self._stated[verdict]
        if isinstance(verdict, Fraction) and condition:
            passes = _COMPARISONS[condition[0]](verdict, Fraction(condition[1]))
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
        return bool(self._reading.pass_values or (self._reading.pass_when and verdict == "true"))


class Ids:
    def __init__(self, reading: Reading, shape: Shape, corpus: Corpus) -> None:
        self._is_hashed = shape.id_hash
        self._known = corpus.pins
        # The ways in which a row may name its scenario, in order.
        usual = dict.fromkeys([("scenario_id",), shape.id, ("id",)])
        self.fields = [fields for fields in usual if _DERIVED_IDS.isdisjoint(fields)]
        self._is_stated = bool(reading.id)
        if reading.id:
            self.fields = [reading.id]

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

    def misplaced(self, rows: Sequence[Fields], within: Sequence[str], cure: str) -> BadResult:
        """Says where the ids are. `within` leaves out a row's position, which an id may equal."""
        named = defaultdict(list)
        for row in rows:
            for path, text in _values((key, row.get(key)) for key in within):
                if self.knows(text):
                    named[path].append(text)
        likely = [
            path
            for path, known in named.items()
            if 2 * len(known) > len(rows) and all(self.find(row, [(path,)]) for row in rows)
        ]
        if not likely:
            return BadResult(f"{self.absent()}, or {cure}")
        best = max(likely, key=lambda path: len(set(named[path])))
        return BadResult(f"the scenario ids seem to be in {best}", id=[best])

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


def _values(items: Iterable[tuple[Any, Any]], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each value that could be an id, after its dotted path."""
    for key, value in items:
        path = f"{prefix}{key}"
        if isinstance(value, dict | list):
            parts = value.items() if isinstance(value, dict) else enumerate(value)
            yield from _values(parts, f"{path}.")
        elif re.fullmatch(_FIELD_NAME, path) and (text := id_text(value)):
            yield path, text
