"""promptfoo's JSON and JSON Lines output."""

from collections.abc import Iterable
from typing import Any

from skewguard.base.dotted import get
from skewguard.gate.harnesses.meanings import Rules, declared_attempts
from skewguard.gate.results_files import ResultsFile
from skewguard.gate.runs import Outcome, Result, Run, worst

_ERRORED = 2  # a failureReason; `error` is also set on an ordinary failure


def read(file: ResultsFile, rules: Rules) -> Run:
    rows: Iterable[tuple[int | None, Any]]
    repeat = None
    if file.format == "jsonl":
        rows = file.lines()
    else:
        top = rules.mapping(file.document.value, "promptfoo's output")
        listed = get(top, "results.results")
        if not isinstance(listed, list):
            raise rules.error("has no list at results.results, as promptfoo's output has")
        rows = ((None, row) for row in listed)
        rules.record(get(top, "config.tags"))
        rules.record(get(top, "config.metadata"))
        repeat = get(top, "runtimeOptions.repeat") or get(top, "config.evaluateOptions.repeat")

    results: list[Result] = []
    for line, row in rows:
        row = rules.mapping(row, "a result", line)
        test = rules.mapping(row.get("testCase"), "a result's testCase", line)
        if rules.keeps(row, _systems(row)):
            rules.record(test.get("metadata"))
            # Older versions have no repeatIndex, and give each repeat a testIdx of its own.
            attempt = row.get("repeatIndex", row.get("testIdx"))
            results.append(
                (_scenario(row, test, rules, line), str(attempt), _outcome(row, rules, line), line)
            )
    return Run(file.path, results, attempts=declared_attempts(repeat))


def _systems(row: dict[str, Any]) -> dict[str, list[Any]]:
    provider = [get(row, "provider.label"), get(row, "provider.id")]
    return {
        "provider": [name for name in provider if name] or [row.get("provider")],
        "prompt": [row.get("promptIdx"), get(row, "prompt.label"), row.get("promptId")],
    }


def _scenario(row: dict[str, Any], test: dict[str, Any], rules: Rules, line: int | None) -> str:
    fields = rules.id_fields
    holders = [test, test.get("metadata"), test.get("vars"), *([row] if rules.gate.id else [])]
    found = (rules.find_id(holder, [choice]) for choice in fields for holder in holders)
    described = None if rules.gate.id else rules.find_id(test, [("description",)])
    if scenario := next(filter(None, found), described):
        return scenario
    raise rules.no_id(line)


def _outcome(row: dict[str, Any], rules: Rules, line: int | None) -> Outcome:
    if row.get("failureReason") == _ERRORED:
        return "error"
    gate = rules.gate
    if gate.verdict:
        return rules.judge(get(row, gate.verdict), line)
    listed = get(row, "gradingResult.componentResults")
    judged = [part for part in listed if isinstance(part, dict)] if isinstance(listed, list) else []
    if gate.scorers:
        return worst(
            worst(
                _passed(part.get("pass"))
                for part in judged
                if get(part, "assertion.metric") == name
            )
            for name in gate.scorers
        )
    # A test with no assertions passes.
    return "unscored" if row.get("success") and not judged else _passed(row.get("success"))


def _passed(success: Any) -> Outcome:
    return "pass" if success is True else "fail" if success is False else "unscored"
