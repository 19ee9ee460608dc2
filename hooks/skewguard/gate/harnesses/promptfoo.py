"""promptfoo's JSON and JSON Lines output."""

from collections.abc import Iterable
from typing import Any

from skewguard.base.dotted import get
from skewguard.config import Gate
from skewguard.gate.bad_results import BadResult, mapping, placed
from skewguard.gate.meanings import Ids, Verdicts
from skewguard.gate.results_files import ResultsFile
from skewguard.gate.run_builder import RunBuilder
from skewguard.gate.runs import Outcome, Result, Run, worst

Fields = dict[str, Any]

_ERRORED = 2  # a failureReason; `error` is also set on an ordinary failure


def recognises(file: ResultsFile) -> bool:
    if file.format == "jsonl":
        first = next((row for _, row in file.lines()), None)
        return isinstance(first, dict) and "testCase" in first
    top = file.document.value
    return isinstance(top, dict) and isinstance(get(top, "results.results"), list)


def read(file: ResultsFile, gate: Gate, ids: Ids) -> Run:
    run = RunBuilder(file.path, gate)
    if file.format == "jsonl":
        _add(run, file.lines(), file.path, gate, ids)
        return run.finish()
    top = mapping(file.document.value, "promptfoo's output")
    rows = get(top, "results.results")
    if not isinstance(rows, list):
        raise BadResult("has no list at results.results, as promptfoo's output has")
    run.record(get(top, "config.tags"))
    run.record(get(top, "config.metadata"))
    _add(run, ((None, row) for row in rows), file.path, gate, ids)
    repeat = get(top, "runtimeOptions.repeat") or get(top, "config.evaluateOptions.repeat")
    return run.finish(attempts=repeat)


def _add(
    run: RunBuilder, rows: Iterable[tuple[int | None, Any]], path: str, gate: Gate, ids: Ids
) -> None:
    verdicts = Verdicts(gate)
    for line, row in rows:
        with placed(path, line):
            test = mapping(mapping(row, "a result").get("testCase"), "a result's testCase")
            if not run.keeps(row, _systems(row)):
                continue
            run.record(test.get("metadata"))
            # Older versions have no repeatIndex, and give each repeat a testIdx of its own.
            attempt = str(row.get("repeatIndex", row.get("testIdx")))
            scenario = _scenario(row, test, gate, ids)
            run.results.append(Result(scenario, attempt, _outcome(row, gate, verdicts), line))


def _systems(row: Fields) -> dict[str, list[Any]]:
    provider = [get(row, "provider.label"), get(row, "provider.id")]
    return {
        "provider": [name for name in provider if name] or [row.get("provider")],
        "prompt": [row.get("promptIdx"), get(row, "prompt.label"), row.get("promptId")],
    }


def _scenario(row: Fields, test: Fields, gate: Gate, ids: Ids) -> str:
    holders = [test, test.get("metadata"), test.get("vars")]
    if gate.id:
        holders.append(row)
    for fields in ids.fields:
        for holder in holders:
            if scenario := ids.find(holder, [fields]):
                return scenario
    if not gate.id and (described := ids.find(test, [("description",)])):
        return described
    raise ids.absent()


def _outcome(row: Fields, gate: Gate, verdicts: Verdicts) -> Outcome:
    if row.get("failureReason") == _ERRORED:
        return "error"
    if gate.verdict:
        return verdicts.outcome(get(row, gate.verdict))
    assertions = _assertions(row)
    if gate.scorers:
        return worst(_of_metric(assertions, metric) for metric in gate.scorers)
    if row.get("success") and not assertions:
        return "unscored"  # promptfoo passes a test that asserts nothing
    return _passed(row.get("success"))


def _assertions(row: Fields) -> list[Fields]:
    listed = get(row, "gradingResult.componentResults")
    if not isinstance(listed, list):
        return []
    return [part for part in listed if isinstance(part, dict)]


def _of_metric(assertions: list[Fields], metric: str) -> Outcome:
    own = [part for part in assertions if get(part, "assertion.metric") == metric]
    return worst(_passed(part.get("pass")) for part in own)


def _passed(success: Any) -> Outcome:
    if not isinstance(success, bool):
        return "unscored"
    return "pass" if success else "fail"
