"""One result a row: CSV, TSV, JSON Lines, or a JSON list."""

from collections.abc import Iterable
from typing import Any

from skewguard.base import dotted
from skewguard.base.errors import CannotCheck
from skewguard.formats import Document, Trail
from skewguard.gate.harnesses.meanings import Rules
from skewguard.gate.results_files import ResultsFile
from skewguard.gate.runs import Outcome, Result, Run, worst

# Not `success`: in a red-teaming harness that is as likely the attack's.
_VERDICTS = ("passed", "pass", "verdict", "judgement", "judgment", "result", "outcome", "status")
_ATTEMPTS = ("attempt", "epoch", "repeat", "trial")
_SYSTEMS = ("model", "model_name", "model_id", "provider", "subject")
_NO_ERROR = ("", "false", "0", "none", "null", "{}", "[]")


def read(file: ResultsFile, rules: Rules) -> Run:
    if file.format == "jsonl":
        return Run(file.path, results(file.lines(), rules))
    if file.format in ("json", "yaml"):
        value = file.document.value
        rules.record(value)
        trail = ("results",) if isinstance(value, dict) and "results" in value else ()
        return Run(file.path, listed(file.document, trail, rules))
    from skewguard.formats import table_file

    def is_header(names: list[str]) -> bool:
        folded = set(map(_folded, names))
        return any(folded.issuperset(map(_folded, fields)) for fields in rules.id_fields)

    wanted = f"the id column {' or '.join('+'.join(fields) for fields in rules.id_fields)}"
    return Run(file.path, results(table_file.read(file.data, file.path, is_header, wanted), rules))


def listed(document: Document, trail: Trail, rules: Rules) -> list[Result]:
    """The results in a list of rows. The line of a row is looked up only for an error."""
    rows = dotted.follow(document.value, trail)
    if not isinstance(rows, list):
        raise rules.error("holds no list of results", document.line(trail))
    try:
        found = results(enumerate(rows, 1), rules)
    except CannotCheck as error:
        error.line = document.line((*trail, error.line - 1)) if error.line else None
        raise
    return [(id_, attempt, outcome, None) for id_, attempt, outcome, _ in found]


def results(rows: Iterable[tuple[int, Any]], rules: Rules) -> list[Result]:
    found: list[Result] = []
    columns: dict[tuple[str, ...], _Columns] = {}
    for line, row in rows:
        names = tuple(rules.mapping(row, "a result", line))
        own = columns.get(names) or columns.setdefault(names, _Columns(names, rules))
        if not rules.keeps(row, {field: [row[name]] for field, name in own.systems}):
            continue
        if own.recorded:
            rules.record({field: row[name] for field, name in own.recorded})
        scenario = rules.find_id(row, own.id_fields)
        if scenario is None:
            raise rules.no_id(line)
        attempt = row[own.attempt] if own.attempt else None
        found.append(
            (scenario, str(1 if attempt in (None, "") else attempt), own.outcome(row, line), line)
        )
    return found


def _folded(name: str) -> str:
    return name.strip().lower().replace(" ", "_")


class _Columns:
    """What the fields of a row stand for, in any letter case."""

    def __init__(self, names: tuple[str, ...], rules: Rules) -> None:
        own = {_folded(name): name for name in names}

        def spelt(field: str) -> str:
            return field if field in names else own.get(_folded(field), field)

        gate = rules.gate
        self._rules = rules
        self.id_fields = [tuple(map(spelt, fields)) for fields in rules.id_fields]
        self.systems = [(own[field], own[field]) for field in _SYSTEMS if field in own]
        self.recorded = [(f, own[f]) for f in ("corpus_hash", "oracle_hash", "subject") if f in own]
        self.attempt = next((own[field] for field in _ATTEMPTS if field in own), None)
        self._error = own.get("error")
        self._usual = [own[field] for field in _VERDICTS if field in own]
        self._chosen = [spelt(field) for field in (gate.verdict, *gate.scorers) if field]

    def outcome(self, row: dict[str, Any], line: int) -> Outcome:
        rules = self._rules
        if self._error and str(row[self._error] or "").strip().lower() not in _NO_ERROR:
            return "error"
        if self._chosen:
            return worst(rules.judge(dotted.get(row, field), line) for field in self._chosen)
        if len(self._usual) > 1 and self._usual[0] != "passed":
            raise rules.error(
                f"the verdict could be in {' or '.join(self._usual)}; set gate.verdict", line
            )
        return rules.judge(row[self._usual[0]], line) if self._usual else "unscored"
