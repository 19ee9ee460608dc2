"""One result a row: CSV, TSV, JSON Lines, or a JSON list."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from skewguard.base import dotted
from skewguard.base.errors import CannotCheck
from skewguard.config import Gate
from skewguard.formats import Trail
from skewguard.gate import chat
from skewguard.gate.bad_results import BadResult, mapping
from skewguard.gate.meanings import Ids, Verdicts
from skewguard.gate.results_files import ResultsFile
from skewguard.gate.run_builder import MODEL_FIELDS, RECORDED, RunBuilder
from skewguard.gate.runs import Echo, Outcome, Result, Run, worst

# Not `success`: in a red-teaming harness that is as likely the attack's.
_VERDICTS = ("passed", "pass", "verdict", "judgement", "judgment", "result", "outcome", "status")
_ATTEMPTS = ("attempt", "epoch", "repeat", "trial")
_INPUTS = ("input", "prompt", "question", "instruction", "request", "turns", "messages")
_TARGETS = ("target", "expected", "expectation")
_NO_ERROR = ("", "false", "0", "none", "null", "{}", "[]")


def recognises(file: ResultsFile) -> bool:
    """Whatever no other harness has claimed."""
    return True


def read(file: ResultsFile, gate: Gate, ids: Ids) -> Run:
    run = RunBuilder(file.path, gate)
    rows = Rows(file, gate, ids, run)
    if file.format == "jsonl":
        rows.add_lines(file.lines())
    elif file.format in ("json", "yaml"):
        top = file.document.value
        run.record(top)
        rows.add_listed(trail_to_rows(top, gate))
    else:
        rows.add_lines(_table(file, ids))
    return run.finish()


def trail_to_rows(top: Any, gate: Gate) -> dotted.Keys:
    if not gate.records:
        return ("results",) if isinstance(top, dict) and "results" in top else ()
    if trail := dotted.find(top, gate.records):
        return trail
    raise BadResult(f"has nothing at {gate.records!r}, where gate.records puts its rows")


def verdict_fields(row: dict[str, Any], gate: Gate, ids: Ids) -> list[str]:
    return _Columns(tuple(row), gate, ids).written


def _table(file: ResultsFile, ids: Ids) -> Iterator[tuple[int, dict[str, str]]]:
    from skewguard.formats import table_file

    def is_header(names: list[str]) -> bool:
        folded = set(map(_folded, names))
        return any(folded.issuperset(map(_folded, fields)) for fields in ids.fields)

    wanted = f"the id column {' or '.join('+'.join(fields) for fields in ids.fields)}"
    return table_file.read(file.data, file.path, is_header, wanted)


class Rows:
    """Adds a file's rows to its run."""

    def __init__(self, file: ResultsFile, gate: Gate, ids: Ids, run: RunBuilder) -> None:
        self._file = file
        self._gate = gate
        self._ids = ids
        self._run = run
        self._verdicts = Verdicts(gate)
        self._columns: dict[tuple[str, ...], _Columns] = {}

    def add_lines(self, rows: Iterable[tuple[int, Any]]) -> None:
        for line, row in rows:
            try:
                self._add(row, line)
            except BadResult as error:
                raise error.at(self._file.path, line) from None

    def add_listed(self, trail: Trail) -> None:
        """A line in a document takes a second pass, so it is looked up only for an error."""
        document, path = self._file.document, self._file.path
        rows = dotted.follow(document.value, trail)
        if not isinstance(rows, list):
            raise CannotCheck("holds no list of results", path, document.line(trail))
        for position, row in enumerate(rows):
            try:
                self._add(row, None)
            except BadResult as error:
                raise error.at(path, document.line((*trail, position))) from None

    def _add(self, row: Any, line: int | None) -> None:
        columns = self._columns_of(mapping(row, "a result"))
        if not self._run.keeps(row, {name: [row[name]] for name in columns.systems}):
            return
        if columns.recorded:
            self._run.record({_folded(name): row[name] for name in columns.recorded})
        scenario = self._ids.find(row, columns.id_fields)
        if scenario is None:
            raise self._ids.absent()
        outcome, echo = columns.outcome(row, self._verdicts), columns.echo(row)
        self._run.results.append(Result(scenario, columns.attempt(row), outcome, line, echo))

    def _columns_of(self, row: dict[str, Any]) -> "_Columns":
        names = tuple(row)
        if names not in self._columns:
            self._columns[names] = _Columns(names, self._gate, self._ids)
            self._run.numbers_attempts |= self._columns[names].numbers_attempts
        return self._columns[names]


def _folded(name: str) -> str:
    return name.strip().lower().replace(" ", "_")


class _Columns:
    """What the fields of a row stand for, in any letter case."""

    def __init__(self, names: tuple[str, ...], gate: Gate, ids: Ids) -> None:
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
        self._chosen = [self._spelt(field) for field in (gate.verdict, *gate.scorers) if field]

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
        inputs = [text for name in self._inputs for text in chat.texts(name, row[name])]
        target = next((row[name] for name in self._targets), None)
        return Echo(inputs, target, row.get(self._pin))

    @property
    def written(self) -> list[str]:
        """The fields in which the harness says how a row did."""
        return [*(self._chosen or self._usual[:1]), *filter(None, [self._error])]

    def outcome(self, row: dict[str, Any], verdicts: Verdicts) -> Outcome:
        if self._error and str(row[self._error] or "").strip().lower() not in _NO_ERROR:
            return "error"
        if self._chosen:
            return worst(verdicts.outcome(dotted.get(row, field)) for field in self._chosen)
        if not self._usual:
            return "unscored"
        if len(self._usual) > 1 and self._usual[0] != "passed":
            raise BadResult(f"the verdict could be in {' or '.join(self._usual)}; set gate.verdict")
        return verdicts.outcome(row[self._usual[0]])
