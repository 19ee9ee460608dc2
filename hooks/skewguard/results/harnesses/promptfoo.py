"""promptfoo's JSON and JSON Lines output."""

from collections.abc import Iterable
from typing import Any

from skewguard.base import hashing
from skewguard.base.dotted import get
from skewguard.config import Reading
from skewguard.results.files import ResultsFile
from skewguard.results.harnesses.reading import (
    BadResult,
    Fields,
    Ids,
    Verdicts,
    check_scorers,
    declared_attempts,
    keeps,
    mapping,
    placed,
    record,
    stated_outcome,
    texts,
)
from skewguard.results.table import WHOLE, Echo, Grades, Outcome, Run, errored, worst

_TARGETS = ("expected", "target")  # among a test's vars
_ERRORED = 2  # a failureReason; `error` is also set on an ordinary failure


def recognises(file: ResultsFile) -> bool:
    if file.format == "jsonl":
        return "testCase" in file.first_row
    top = file.document.value
    return isinstance(top, dict) and isinstance(get(top, "results.results"), list)


def read(file: ResultsFile, reading: Reading, ids: Ids) -> Run:
    run = Run(file.path)
    if file.format == "jsonl":
        _add(run, file.lines(), file.path, reading, ids)
        return run
    top = mapping(file.document.value, "promptfoo's output")
    rows = get(top, "results.results")
    if not isinstance(rows, list):
        raise BadResult("has no list at results.results, as promptfoo's output has")
    record(run, get(top, "config.tags"))
    record(run, get(top, "config.metadata"))
    _add(run, ((None, row) for row in rows), file.path, reading, ids)
    repeat = get(top, "runtimeOptions.repeat") or get(top, "config.evaluateOptions.repeat")
    run.attempts = declared_attempts(repeat)
    return run


def _add(
    run: Run, rows: Iterable[tuple[int | None, Any]], path: str, reading: Reading, ids: Ids
) -> None:
    verdicts, metrics = Verdicts(reading), set[str]()
    repeats: dict[tuple[str, str], dict[str, int]] = {}
    for line, row in rows:
        with placed(path, line):
            test = mapping(mapping(row, "a result").get("testCase"), "a result's testCase")
            if not keeps(run, reading, row, _systems(row)):
                continue
            record(run, test.get("metadata"))
            run.numbers_attempts |= "repeatIndex" in row
            metrics.update(filter(None, map(_metric, _assertions(row))))
            scenario, variant = _scenario(row, test, reading, ids), _variant(test)
            grades, cause = _graded(row, test, reading, verdicts)
            # Repeats are numbered anew, since `testIdx` differs between a run and its top-up.
            seen = repeats.setdefault((scenario, variant), {})
            attempt = seen.setdefault(
                f"{row.get('testIdx')} {row.get('repeatIndex')}", len(seen) + 1
            )
            result = run.add(scenario, str(attempt), grades, line)
            result.echo, result.variant, result.cause = _echo(row, test), variant, cause
            result.own_attempts = declared_attempts(get(test, "options.repeat"))
    check_scorers(reading.scorers, metrics)


def _variant(test: Fields) -> str:
    """Several tests, or one whose `vars` hold a list, may judge one scenario."""
    return hashing.pin(hashing.canon([test.get("vars"), test.get("assert")]))


def _echo(row: Fields, test: Fields) -> Echo:
    variables, metadata = _fields(test.get("vars")), _fields(test.get("metadata"))
    inputs = list(texts("prompt.raw", get(row, "prompt.raw")))
    for name, value in variables.items():
        if name not in (*_TARGETS, "scenario_hash"):
            inputs += texts(name, value)
    pin = metadata.get("scenario_hash") or variables.get("scenario_hash")
    return Echo(inputs, _target(test, variables), pin)


def _target(test: Fields, variables: Fields) -> Any:
    for name in _TARGETS:
        if name in variables:
            return variables[name]
    values = [one.get("value") for one in _each(test.get("assert")) if one.get("type") == "equals"]
    if len(values) != 1 or "{{" in str(values[0]):
        return None
    return values[0]


def _systems(row: Fields) -> dict[str, list[Any]]:
    provider = [get(row, "provider.label"), get(row, "provider.id")]
    return {
        "provider": [name for name in provider if name] or [row.get("provider")],
        "prompt": [row.get("promptIdx"), get(row, "prompt.label"), row.get("promptId")],
    }


def _scenario(row: Fields, test: Fields, reading: Reading, ids: Ids) -> str:
    holders = [test, test.get("metadata"), test.get("vars")]
    if reading.id:
        holders.append(row)
    for fields in ids.fields:
        for holder in holders:
            if scenario := ids.find(holder, [fields]):
                return scenario
    if not reading.id and (described := ids.find(test, [("description",)])):
        return described
    raise ids.absent()


def _graded(
    row: Fields, test: Fields, reading: Reading, verdicts: Verdicts
) -> tuple[Grades, str | None]:
    """The grades, and why one is no verdict."""
    if cause := _other_answerer(row, test):
        return {WHOLE: "foreign"}, cause
    if row.get("failureReason") == _ERRORED:
        return errored({}), None
    assertions = _assertions(row)
    metrics = reading.scorers or filter(None, map(_metric, assertions))
    grades = {metric: _of_metric(assertions, metric) for metric in metrics}
    if reading.verdict:
        whole = verdicts.outcome(get(row, reading.verdict))
    elif reading.scorers:
        return grades, None
    elif row.get("success") and (cause := _cannot_fail(test, assertions)):
        return {WHOLE: "unscored"}, cause
    else:
        whole = stated_outcome(row.get("success"))  # which weighs its assertions
    return {**grades, WHOLE: _grader_down(assertions) or whole}, None


def _other_answerer(row: Fields, test: Fields) -> str | None:
    if test.get("providerOutput") not in (None, ""):
        return "its test has a providerOutput"
    if test.get("provider") and _provider(test["provider"]) != _provider(row.get("provider")):
        return "its test has a provider of its own"
    return None


def _provider(provider: Any) -> tuple[Any, Any]:
    """Its id and its label."""
    if isinstance(provider, dict):
        return provider.get("id"), provider.get("label") or None
    return provider, None


def _cannot_fail(test: Fields, assertions: list[Fields]) -> str | None:
    threshold = test.get("threshold")
    if not assertions:
        return "its test has no assertions"
    if isinstance(threshold, int | float) and threshold <= 0:
        return "its test has a threshold of 0"
    weights = [one.get("weight") for one in _each(test.get("assert"))]
    if weights and all(weight == 0 for weight in weights):
        return "each of its assertions has a weight of 0"
    return None


def _assertions(row: Fields) -> list[Fields]:
    """How each was graded. Those in an `assert-set` follow their set."""
    return _each(get(row, "gradingResult.componentResults"))


def _grader_down(assertions: list[Fields]) -> Outcome | None:
    if not any(get(one, "metadata.graderError") for one in assertions):
        return None
    graded = [one for one in assertions if not get(one, "metadata.graderError")]
    own = [one for one in graded if "componentResults" not in one]  # a set fails with its grader
    return "failed-error" if any(one.get("pass") is False for one in own) else "error"


def _metric(assertion: Fields) -> str | None:
    metric = get(assertion, "assertion.metric") or get(assertion, "metadata.assertionSet.metric")
    return metric and str(metric)


def _of_metric(assertions: list[Fields], metric: str) -> Outcome:
    own = [one for one in assertions if _metric(one) == metric]
    inner = [part for one in own for part in _each(one.get("componentResults"))]
    counted = [one for one in own if get(one, "assertion.weight") != 0]  # these always pass
    return _grader_down([*own, *inner]) or worst(stated_outcome(one.get("pass")) for one in counted)


def _each(listed: Any) -> list[Fields]:
    if not isinstance(listed, list):
        return []
    return [item for item in listed if isinstance(item, dict)]


def _fields(value: Any) -> Fields:
    return value if isinstance(value, dict) else {}
