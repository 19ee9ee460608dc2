"""DeepEval's `test_run_DATE.json`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from skewguard.base import hashing
from skewguard.base.dotted import get
from skewguard.base.wording import brief, some
from skewguard.config import Reading
from skewguard.results.files import ResultsFile
from skewguard.results.harnesses.reading import (
    MODEL_FIELDS,
    BadResult,
    Fields,
    Ids,
    Verdicts,
    check_scorers,
    keeps,
    mapping,
    mappings,
    record,
    stated_outcome,
    texts,
)
from skewguard.results.table import WHOLE, Echo, Grades, Outcome, Run, errored, worst

_CASES = ("testCases", "conversationalTestCases")
_METADATA = ("metadata", "additionalMetadata")  # the second in older versions
_SPANS = ("baseSpans", "agentSpans", "llmSpans", "retrieverSpans", "toolSpans")
_ID_CURE = "give each test case a scenario_id in its metadata"


def recognises(file: ResultsFile) -> bool:
    top = _test_run(file)
    return isinstance(top, dict) and top.keys() >= set(_CASES)


def _test_run(file: ResultsFile) -> Any:
    """`.latest_test_run.json` wraps it."""
    top = file.document.value
    return top.get("testRunData", top) if isinstance(top, dict) else top


def read(file: ResultsFile, reading: Reading, ids: Ids) -> Run:
    if not recognises(file):
        raise BadResult(f"lacks {' or '.join(_CASES)}, which a DeepEval test run has")
    top, run = _test_run(file), Run(file.path)
    parameters = _parameters(top)
    record(run, parameters)
    systems = {name: [parameters[name]] for name in MODEL_FIELDS if name in parameters}
    every_case = [case for key in _CASES for case in mappings(top[key], key)]
    cases = [case for case in every_case if keeps(run, reading, case, systems)]
    judge, seen = _Judge(cases, reading), Counter[tuple[str, str]]()
    for scenario, case in zip(_scenarios(cases, reading, ids), cases, strict=True):
        # A repeat has no number. It is a further case with the same input and metrics.
        variant = hashing.pin(hashing.canon([case.get("input"), sorted(_names(case))]))
        seen[scenario, variant] += 1
        grades, cause = judge.graded(case)
        result = run.add(scenario, str(seen[scenario, variant]), grades)
        result.echo, result.variant, result.cause = _echo(case), variant, cause
    run.numbers_attempts, run.unfinished = True, _unfinished(top, every_case)
    return run


def _parameters(top: Fields) -> Fields:
    given = mapping(top.get("hyperparameters") or {}, "its hyperparameters")
    return {name.lower().replace(" ", "_"): value for name, value in given.items()}


def _scenarios(cases: Sequence[Fields], reading: Reading, ids: Ids) -> list[str]:
    found = [ids.within(case, *_METADATA) or "" for case in cases]
    named = [ids.in_test_name(str(case.get("name"))) for case in cases]
    if not reading.id and any(map(ids.knows, named)):  # or else DeepEval made the names up
        found = [stated or name for stated, name in zip(found, named, strict=True)]
    if not all(found):
        raise ids.misplaced(cases, [*_METADATA, "name", "input", "turns"], _ID_CURE)
    return found


def _own_metrics(case: Fields) -> list[Fields]:
    metrics = mappings(case.get("metricsData"), "metricsData")
    if expectations := case.get("expectationsData"):
        metrics.append({**mapping(expectations, "expectationsData"), "name": "Expectations"})
    return metrics


def _names(case: Fields) -> set[str]:
    return {str(metric.get("name")) for metric in _own_metrics(case)}


def _metrics(case: Fields) -> Iterator[Fields]:
    """With those of the spans in its trace."""
    yield from _own_metrics(case)
    for key in _SPANS:
        for span in mappings(get(case, f"trace.{key}"), key):
            yield from mappings(span.get("metricsData"), "metricsData")


class _Judge:
    """A case's own `success` is true though a metric was skipped, or failed and is `flaky`."""

    def __init__(self, cases: Sequence[Fields], reading: Reading) -> None:
        check_scorers(
            reading.scorers, {str(m.get("name")) for case in cases for m in _metrics(case)}
        )
        self._reading = reading
        self._verdicts = Verdicts(reading)
        self._required = set(reading.scorers)
        if not (reading.scorers or reading.verdict):
            self._required = self._required.union(*map(_names, cases))

    def graded(self, case: Fields) -> tuple[Grades, str | None]:
        """The grades, and why one is no verdict."""
        metrics = list(filter(self._counts, _metrics(case)))
        grades: dict[str, Outcome] = {}
        for metric in metrics:
            name, grade = str(metric.get("name")), self._outcome(metric)
            grades[name] = worst([grade, grades.get(name, grade)])
        for name in self._required - grades.keys():
            grades[name] = "unscored"
        if any(metric.get("error") for metric in metrics):
            return errored(grades), None
        if lack := self._lack(metrics):
            return grades, lack
        if self._reading.verdict:
            grades[WHOLE] = self._verdicts.outcome(get(case, self._reading.verdict))
        elif not (self._reading.scorers or self._reads_scores):
            grades[WHOLE] = worst([*grades.values(), stated_outcome(case.get("success"))])
        return grades, None

    def _lack(self, metrics: Sequence[Fields]) -> str | None:
        if skipped := self._required - {str(metric.get("name")) for metric in metrics}:
            cure = "if that is meant, set gate.scorers, or `verdict: success`"
            return f"it lacks {some(sorted(map(brief, skipped)))}; {cure}"
        return None if metrics else "it has no metrics"

    @property
    def _reads_scores(self) -> bool:
        return (
            bool(self._reading.pass_when or self._reading.pass_values) and not self._reading.verdict
        )

    def _counts(self, metric: Fields) -> bool:
        return not self._reading.scorers or str(metric.get("name")) in self._reading.scorers

    def _outcome(self, metric: Fields) -> Outcome:
        if metric.get("error"):
            return "error"
        if self._reads_scores:
            return self._verdicts.outcome(metric.get("score"))
        return stated_outcome(metric.get("success"))


def _echo(case: Fields) -> Echo:
    turns = [turn for turn in mappings(case.get("turns"), "turns") if turn.get("role") == "user"]
    inputs = [*texts("input", case.get("input")), *texts("turns", turns)]
    inputs += texts("scenario", case.get("scenario"))
    pin = next(filter(None, (get(case, f"{key}.scenario_hash") for key in _METADATA)), None)
    return Echo(inputs, case.get("expectedOutput") or case.get("expectedOutcome"), pin)


def _unfinished(top: Fields, cases: Sequence[Fields]) -> str | None:
    passed, failed = top.get("testPassed"), top.get("testFailed")
    if not (isinstance(passed, int) and isinstance(failed, int)):
        return "it has no totals, which DeepEval adds last"
    if passed + failed > len(cases):
        return "it has fewer test cases than its totals count"
    return None
