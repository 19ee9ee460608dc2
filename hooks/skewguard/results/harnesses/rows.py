"""Plain results: rows in CSV, TSV, JSON Lines or JSON, a single row, or verdicts by id."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from skewguard.base import dotted
from skewguard.base.errors import CannotCheck
from skewguard.config import Reading
from skewguard.results.files import ResultsFile
from skewguard.results.harnesses import harbor
from skewguard.results.harnesses.reading import (
    MODEL_FIELDS,
    RECORDED,
    BadResult,
    Fields,
    Ids,
    Verdicts,
    is_blank,
    is_set,
    keeps,
    mapping,
    no_answer,
    record,
    refuse_settings,
    texts,
)
from skewguard.results.table import WHOLE, Echo, Grades, Result, Sheet, Texts, errored

# Not `success`: in a red-teaming harness that is as likely the attack's.
_VERDICTS = ("passed", "pass", "verdict", "judgement", "judgment", "result", "outcome", "status")
_ATTEMPTS = ("attempt", "epoch", "repeat", "trial")
_INPUTS = ("input", "prompt", "question", "instruction", "request", "turns", "messages")
_TARGETS = ("target", "expected", "expectation")
_ANSWERS = ("output", "response", "completion", "model_output", "actual_output")
_OTHER_ANSWERS = ("tool_calls", "tools_called", "function_call", "actions", "refusal")
_EXPLANATIONS = ("explanation", "reason", "reasoning", "rationale", "feedback", "critique")
_CACHED = ("cached", "is_cached", "from_cache", "cache_hit")
_YES = ("true", "yes", "1", "1.0")  # any other number counts cached tokens
_STOP_REASONS = ("finish_reason", "stop_reason")
_ANSWERED = ("tool_calls", "tool_use", "function_call", "content_filter", "refusal", "safety")
_CUT_OFF = ("length", "max_tokens", "max_output_tokens")


def recognises(file: ResultsFile) -> bool:
    """Whatever no other harness has claimed."""
    return True


def read(file: ResultsFile, reading: Reading, ids: Ids) -> Sheet:
    sheet = Sheet(file.path)
    if file.format in ("json", "yaml"):
        _read_document(sheet, file, reading, ids)
    else:
        refuse_settings(reading, "each line of this file is a row", "records")
        rows = file.lines() if file.format == "jsonl" else _table(file, reading, ids)
        _add(sheet, rows, reading, ids, None)
    return sheet


def _read_document(sheet: Sheet, file: ResultsFile, reading: Reading, ids: Ids) -> None:
    top = file.document.value
    trail = trail_to_rows(top, reading)
    if isinstance(top, dict) and not trail:
        _read_single_row(sheet, top, reading, ids)
        return
    record(sheet, top)
    if isinstance(top, dict) and isinstance(top.get("model"), str):
        sheet.model = top["model"]
    rows = dotted.follow(top, trail)

    def line_of(key: Any) -> int | None:
        return file.document.line((*trail, key))  # a second pass, which only a finding pays for

    if isinstance(rows, list):
        _add(sheet, enumerate(rows), reading, ids, line_of)
    elif isinstance(rows, dict):
        _add_by_id(sheet, rows, reading, ids, line_of)
    else:
        raise CannotCheck("holds no list of results", file.path, file.document.line(trail))


def _read_single_row(sheet: Sheet, row: Fields, reading: Reading, ids: Ids) -> None:
    if harbor.is_trial(row):
        harbor.read_trial(sheet, row, reading, ids)
        return
    columns = _Columns(tuple(row), reading, ids)
    has_verdict = any(dotted.find(row, field) for field in columns.written)
    if not (has_verdict and ids.find(row, columns.id_fields)):
        problem = "has no 'results', and is in no harness's format; set gate.format or gate.records"
        raise CannotCheck(f"{problem}, or for a single row gate.id and gate.verdict", sheet.path, 1)
    _add(sheet, [(1, row)], reading, ids, None)


def _add_by_id(
    sheet: Sheet, passed: Fields, reading: Reading, ids: Ids, line_of: Callable[[str], int | None]
) -> None:
    why = "this file maps ids to verdicts, and has no other fields"
    refuse_settings(reading, why, "id", "verdict", "scorers", "error", "where")
    verdicts = Verdicts(reading, own_fields=["results"])
    for id_, value in passed.items():
        line = None if isinstance(value, bool) and id_ != ids.asked else line_of(id_)
        try:
            outcome = verdicts.outcome(value, reading.records or "results")
        except BadResult as error:
            error.line = line
            raise
        sheet.add(ids.scenario(id_), "1", {WHOLE: outcome}, line)


def _add(
    sheet: Sheet,
    rows: Iterable[tuple[int, Any]],
    reading: Reading,
    ids: Ids,
    line_of: Callable[[int], int | None] | None,
) -> None:
    """Adds the rows, each of which follows its line, or else the position that `line_of` takes."""
    verdicts, known = Verdicts(reading, own_fields=()), dict[tuple[str, ...], _Columns]()
    sheet.is_open_ended = True
    for place, row in rows:
        try:
            names = tuple(mapping(row, "a result"))
            if (columns := known.get(names)) is None:
                columns = known[names] = _Columns(names, reading, ids)
                sheet.scorers.update(name for name in reading.scorers if columns.has(row, name))
                sheet.scorers.update(names)
                sheet.numbers_attempts |= columns.numbers_attempts
            if not keeps(sheet, reading, row, {name: [row[name]] for name in columns.systems}):
                continue
            if columns.recorded:
                record(sheet, {_folded(name): row[name] for name in columns.recorded})
            if (scenario := ids.find(row, columns.id_fields)) is None:
                raise ids.absent()
            line, grades = None if line_of else place, columns.grades(row, verdicts)
            result = sheet.add(scenario, columns.attempt(row), grades, line)
            result.echo = columns.echo(row)
            if scenario == ids.asked:
                result.line, sheet.texts[result] = _line(place, line_of), columns.texts(row)
            if columns.show_answers:
                columns.check_answer(row, result)
        except BadResult as error:
            error.line = _line(place, line_of)
            raise


def _line(place: int, line_of: Callable[[int], int | None] | None) -> int | None:
    return line_of(place) if line_of else place


def trail_to_rows(top: Any, reading: Reading) -> dotted.Keys:
    if not reading.records:
        return ("results",) if isinstance(top, dict) and "results" in top else ()
    if trail := dotted.find(top, reading.records):
        return trail
    raise BadResult(f"has nothing at {reading.records!r}, where gate.records puts its rows")


def verdict_fields(row: dict[str, Any], reading: Reading, ids: Ids) -> list[str]:
    return _Columns(tuple(row), reading, ids).written


def _table(file: ResultsFile, reading: Reading, ids: Ids) -> Iterator[tuple[int, dict[str, str]]]:
    from skewguard.formats import table_file

    def is_header(names: list[str]) -> bool:
        folded = set(map(_folded, names))
        return any(folded.issuperset(map(_folded, fields)) for fields in ids.fields)

    wanted = f"the id column {' or '.join('+'.join(fields) for fields in ids.fields)}"
    rows = iter(table_file.read(file.data, file.path, is_header, wanted))
    for line, first in islice(rows, 1):
        # Only here does an absent field show a slip: JSON may leave out an error that is none.
        if reading.error and _folded(reading.error) not in map(_folded, first):
            raise BadResult(f"has no column {reading.error!r}, which gate.error names")
        yield line, first
    yield from rows


def _folded(name: str) -> str:
    return name.strip().lower().replace(" ", "_")


class _Columns:
    """What the fields of a row stand for, in any letter case."""

    def __init__(self, names: tuple[str, ...], reading: Reading, ids: Ids) -> None:
        self._names, self._reading, self._ids = names, reading, ids
        self._by_folded = {_folded(name): name for name in names}
        self.id_fields = [tuple(map(self._spelt, fields)) for fields in ids.fields]
        self.systems = self._present([*MODEL_FIELDS, "subject"])
        self.recorded = self._present(RECORDED)
        self._attempts = self._present(_ATTEMPTS)
        self.numbers_attempts = bool(self._attempts)
        self._inputs = self._present(_INPUTS)
        self._targets = self._present(_TARGETS)
        self._pin = self._by_folded.get("scenario_hash", "")
        named = [self._spelt(reading.error)] if reading.error else []
        self._errors = list(dict.fromkeys([*named, *self._present(["error"])]))
        self._usual = self._present(_VERDICTS)
        self._chosen = {
            name: self._spelt(name) for name in (reading.verdict, *reading.scorers) if name
        }
        # Beside an output, `answer` is the one that was expected.
        answers = self._present(_ANSWERS) or self._present(["answer"])
        self._answers = [name for name in answers if name not in self._chosen.values()]
        self._other_answers = self._present(_OTHER_ANSWERS)
        self._cached = self._present(_CACHED)
        self._stop_reasons = self._present(_STOP_REASONS)
        self.show_answers = bool(self._answers or self._cached or self._stop_reasons)

    def _present(self, fields: Sequence[str]) -> list[str]:
        return [self._by_folded[field] for field in fields if field in self._by_folded]

    def _spelt(self, field: str) -> str:
        if field in self._names:
            return field
        return self._by_folded.get(_folded(field), field)

    def has(self, row: Fields, field: str) -> bool:
        return bool(dotted.find(row, self._spelt(field)))

    def attempt(self, row: dict[str, Any]) -> str:
        given = row[self._attempts[0]] if self._attempts else None
        if type(given) is int:
            return str(given)
        # A spreadsheet's 2.0 is the attempt that a top-up calls 2.
        return "1" if given is None else str(given).strip().removesuffix(".0") or "1"

    def echo(self, row: dict[str, Any]) -> Echo | None:
        if not (self._inputs or self._targets or self._pin):
            return None
        inputs = [text for name in self._inputs for text in texts(name, row[name])]
        target = next((row[name] for name in self._targets), None)
        return Echo(inputs, target, row.get(self._pin))

    def texts(self, row: Fields) -> Texts:
        def found(names: Iterable[str]) -> Any:
            given = {name: dotted.get(row, name) for name in names}
            given = {name: value for name, value in given.items() if not is_blank(value)}
            return given if len(given) > 1 else next(iter(given.values()), None)

        # `judge_reason` is one too, and so is what lies beside a verdict at `judge.passed`.
        beside = {at.rpartition(".")[0] for at in self._chosen.values() if "." in at}
        reasons = [name for name in self._names if _folded(name).endswith(_EXPLANATIONS)]
        reasons = [name for name in reasons if name not in self._stop_reasons]
        reasons += (f"{holder}.{name}" for holder in sorted(beside) for name in _EXPLANATIONS)
        return Texts(
            found(self._inputs),
            found([*self._answers, *self._other_answers]),
            [(name, dotted.get(row, name)) for name in reasons],
            found(name for name in self._errors if is_set(dotted.get(row, name))),
        )

    @property
    def written(self) -> list[str]:
        """The fields in which the harness says how a row did."""
        return [*(self._chosen.values() or self._usual[:1]), *self._errors]

    def grades(self, row: Fields, verdicts: Verdicts) -> Grades:
        if self._errors and any(is_set(dotted.get(row, field)) for field in self._errors):
            fields = self._chosen or dict(zip([WHOLE], self._usual, strict=False))
            beside = verdicts.beside_error
            return errored({name: beside(dotted.get(row, at), at) for name, at in fields.items()})
        if self._chosen:
            chosen = self._chosen.items()
            return {name: verdicts.outcome(dotted.get(row, at), name) for name, at in chosen}
        if not self._usual:
            return {}
        if len(self._usual) > 1 and _folded(self._usual[0]) != "passed":
            raise BadResult(f"the verdict could be in {' or '.join(self._usual)}; set gate.verdict")
        return {WHOLE: verdicts.outcome(row[self._usual[0]], self._usual[0])}

    def check_answer(self, row: Fields, result: Result) -> None:
        if result.outcome not in ("pass", "fail"):  # such a row may be one that has not run yet
            return
        stops = {str(row[name]).strip().lower() for name in self._stop_reasons}
        if any(str(row[name]).strip().lower() in _YES for name in self._cached):
            no_answer(result, "cached", self._reading)
        if not self._lacks_text(row, result):
            result.is_cut_off = not stops.isdisjoint(_CUT_OFF)
        elif stops.isdisjoint(_ANSWERED) and not any(is_set(row[n]) for n in self._other_answers):
            no_answer(result, "empty", self._reading)

    def _lacks_text(self, row: Fields, result: Result) -> bool:
        own = [
            row[name]
            for name in self._answers
            if not self._ids.is_scenario_field(name, result.scenario, result.path)
        ]
        return bool(own) and all(map(is_blank, own))
