"""Plain results: rows in CSV, TSV, JSON Lines or JSON, or a mapping from id to verdict."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from skewguard.base import dotted
from skewguard.base.errors import CannotCheck
from skewguard.config import Reading
from skewguard.results.files import ResultsFile
from skewguard.results.harnesses.reading import (
    MODEL_FIELDS,
    RECORDED,
    BadResult,
    Ids,
    Verdicts,
    keeps,
    mapping,
    record,
    texts,
)
from skewguard.results.table import WHOLE, Echo, Grades, Run, errored

# Not `success`: in a red-teaming harness that is as likely the attack's.
_VERDICTS = ("passed", "pass", "verdict", "judgement", "judgment", "result", "outcome", "status")
_ATTEMPTS = ("attempt", "epoch", "repeat", "trial")
_INPUTS = ("input", "prompt", "question", "instruction", "request", "turns", "messages")
_TARGETS = ("target", "expected", "expectation")
_NO_ERROR = ("", "false", "0", "none", "null", "{}", "[]")


def recognises(file: ResultsFile) -> bool:
    """Whatever no other harness has claimed."""
    return True


def read(file: ResultsFile, reading: Reading, ids: Ids) -> Run:
    run = Run(file.path)
    if file.format in ("json", "yaml"):
        _read_document(run, file, reading, ids)
    else:
        rows = file.lines() if file.format == "jsonl" else _table(file, ids)
        _add(run, rows, reading, ids, None)
    return run


def _read_document(run: Run, file: ResultsFile, reading: Reading, ids: Ids) -> None:
    top = file.document.value
    trail = trail_to_rows(top, reading)
    if isinstance(top, dict) and not trail:
        problem = "has no 'results', and is in no harness's format; set gate.format or gate.records"
        raise CannotCheck(problem, file.path, 1)
    record(run, top)
    if isinstance(top, dict) and isinstance(top.get("model"), str):
        run.model = top["model"]
    rows = dotted.follow(top, trail)

    def line_of(key: Any) -> int | None:
        return file.document.line((*trail, key))  # a second pass, which only a finding pays for

    if isinstance(rows, list):
        _add(run, enumerate(rows), reading, ids, line_of)
    elif isinstance(rows, dict):
        verdicts = Verdicts(reading)
        for id_, passed in rows.items():
            line = None if isinstance(passed, bool) else line_of(id_)
            try:
                run.add(ids.scenario(id_), "1", {WHOLE: verdicts.outcome(passed)}, line)
            except BadResult as error:
                raise error.at(file.path, line) from None
    else:
        raise CannotCheck("holds no list of results", file.path, file.document.line(trail))


def _add(
    run: Run,
    rows: Iterable[tuple[int, Any]],
    reading: Reading,
    ids: Ids,
    line_of: Callable[[int], int | None] | None,
) -> None:
    """Adds the rows, each of which follows its line, or else the position that `line_of` takes."""
    verdicts, known = Verdicts(reading), dict[tuple[str, ...], _Columns]()
    for place, row in rows:
        try:
            names = tuple(mapping(row, "a result"))
            if (columns := known.get(names)) is None:
                columns = known[names] = _Columns(names, reading, ids)
                run.numbers_attempts |= columns.numbers_attempts
            if not keeps(run, reading, row, {name: [row[name]] for name in columns.systems}):
                continue
            if columns.recorded:
                record(run, {_folded(name): row[name] for name in columns.recorded})
            if (scenario := ids.find(row, columns.id_fields)) is None:
                raise ids.absent()
            line, grades = None if line_of else place, columns.grades(row, verdicts)
            run.add(scenario, columns.attempt(row), grades, line).echo = columns.echo(row)
        except BadResult as error:
            raise error.at(run.path, line_of(place) if line_of else place) from None


def trail_to_rows(top: Any, reading: Reading) -> dotted.Keys:
    if not reading.records:
        return ("results",) if isinstance(top, dict) and "results" in top else ()
    if trail := dotted.find(top, reading.records):
        return trail
    raise BadResult(f"has nothing at {reading.records!r}, where gate.records puts its rows")


def verdict_fields(row: dict[str, Any], reading: Reading, ids: Ids) -> list[str]:
    return _Columns(tuple(row), reading, ids).written


def _table(file: ResultsFile, ids: Ids) -> Iterator[tuple[int, dict[str, str]]]:
    from skewguard.formats import table_file

    def is_header(names: list[str]) -> bool:
        folded = set(map(_folded, names))
        return any(folded.issuperset(map(_folded, fields)) for fields in ids.fields)

    wanted = f"the id column {' or '.join('+'.join(fields) for fields in ids.fields)}"
    return table_file.read(file.data, file.path, is_header, wanted)


def _folded(name: str) -> str:
    return name.strip().lower().replace(" ", "_")


class _Columns:
    """What the fields of a row stand for, in any letter case."""

    def __init__(self, names: tuple[str, ...], reading: Reading, ids: Ids) -> None:
        self._names = names
        self._by_folded = {_folded(name): name for name in names}
        self.id_fields = [tuple(map(self._spelt, fields)) for fields in ids.fields]
        self.systems = self._present([*MODEL_FIELDS, "subject"])
        self.recorded = self._present(RECORDED)
        self._attempts = self._present(_ATTEMPTS)
        self.numbers_attempts = bool(self._attempts)
        self._inputs = self._present(_INPUTS)
        self._targets = self._present(_TARGETS)
        self._pin = self._by_folded.get("scenario_hash", "")
        self._error = self._by_folded.get("error")
        self._usual = self._present(_VERDICTS)
        self._chosen = {
            name: self._spelt(name) for name in (reading.verdict, *reading.scorers) if name
        }

    def _present(self, fields: Sequence[str]) -> list[str]:
        return [self._by_folded[field] for field in fields if field in self._by_folded]

    def _spelt(self, field: str) -> str:
        if field in self._names:
            return field
        return self._by_folded.get(_folded(field), field)

    def attempt(self, row: dict[str, Any]) -> str:
        if self._attempts and row[self._attempts[0]] not in (None, ""):
            return str(row[self._attempts[0]])
        return "1"

    def echo(self, row: dict[str, Any]) -> Echo | None:
        if not (self._inputs or self._targets or self._pin):
            return None
        inputs = [text for name in self._inputs for text in texts(name, row[name])]
        target = next((row[name] for name in self._targets), None)
        return Echo(inputs, target, row.get(self._pin))

    @property
    def written(self) -> list[str]:
        """The fields in which the harness says how a row did."""
        return [*(self._chosen.values() or self._usual[:1]), *filter(None, [self._error])]

    def grades(self, row: dict[str, Any], verdicts: Verdicts) -> Grades:
        if self._error and str(row[self._error] or "").strip().lower() not in _NO_ERROR:
            return errored({})
        if self._chosen:
            chosen = self._chosen.items()
            return {name: verdicts.outcome(dotted.get(row, field)) for name, field in chosen}
        if not self._usual:
            return {}
        if len(self._usual) > 1 and self._usual[0] != "passed":
            raise BadResult(f"the verdict could be in {' or '.join(self._usual)}; set gate.verdict")
        return {WHOLE: verdicts.outcome(row[self._usual[0]])}
