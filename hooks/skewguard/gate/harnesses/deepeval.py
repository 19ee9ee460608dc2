"""DeepEval's `test_run_DATE.json`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from skewguard.base import hashing
from skewguard.base.dotted import get
from skewguard.base.wording import brief, some
from skewguard.config import Gate
from skewguard.gate import chat, needs
from skewguard.gate.bad_results import BadResult, check_scorers, mapping, mappings
from skewguard.gate.meanings import Ids, Verdicts, stated_outcome
from skewguard.gate.results_files import ResultsFile
from skewguard.gate.run_builder import MODEL_FIELDS, RunBuilder
from skewguard.gate.runs import Echo, Outcome, Result, Run, errored, worst

Fields = dict[str, Any]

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


def read(file: ResultsFile, gate: Gate, ids: Ids) -> Run:
    if not recognises(file):
        raise BadResult(f"lacks {' or '.join(_CASES)}, which a DeepEval test run has")
    top, run = _test_run(file), RunBuilder(file.path, gate)
    parameters = _parameters(top)
    run.record(parameters)
    systems = {name: [parameters[name]] for name in MODEL_FIELDS if name in parameters}
    every_case = [case for key in _CASES for case in mappings(top[key], key)]
    cases = [case for case in every_case if run.keeps(case, systems)]
    judge, seen = _Judge(cases, gate), Counter[tuple[str, str]]()
    for scenario, case in zip(_scenarios(cases, gate, ids), cases, strict=True):
        # A repeat has no number. It is a further case with the same input and metrics.
        variant = hashing.pin(hashing.canon([case.get("input"), sorted(_names(case))]))
        seen[scenario, variant] += 1
        outcome, cause = judge.judged(case)
        attempt = str(seen[scenario, variant])
        run.results.append(
            Result(scenario, attempt, outcome, None, _echo(case), variant, None, cause)
        )
    run.numbers_attempts = True
    return run.finish(unfinished=_unfinished(top, every_case))


def _parameters(top: Fields) -> Fields:
    given = mapping(top.get("hyperparameters") or {}, "its hyperparameters")
    return {name.lower().replace(" ", "_"): value for name, value in given.items()}


def _scenarios(cases: Sequence[Fields], gate: Gate, ids: Ids) -> list[str]:
    found = [ids.within(case, *_METADATA) or "" for case in cases]
    named = [ids.in_test_name(str(case.get("name"))) for case in cases]
    if not gate.id and any(map(ids.knows, named)):  # or else DeepEval made the names up
        found = [stated or name for stated, name in zip(found, named, strict=True)]
    if not all(found):
        needs.ask(needs.id_field(cases, [*_METADATA, "name", "input", "turns"], ids, _ID_CURE))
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

    def __init__(self, cases: Sequence[Fields], gate: Gate) -> None:
        check_scorers(gate.scorers, {str(m.get("name")) for case in cases for m in _metrics(case)})
        self._gate = gate
        self._verdicts = Verdicts(gate)
        self._required = set(gate.scorers)
        if not (gate.scorers or gate.verdict):
            self._required = self._required.union(*map(_names, cases))

    def judged(self, case: Fields) -> tuple[Outcome, str | None]:
        """The outcome, and its cause if it is no verdict."""
        metrics = list(filter(self._counts, _metrics(case)))
        graded = [self._outcome(metric) for metric in metrics if not metric.get("error")]
        if len(graded) < len(metrics):
            return errored("fail" if "fail" in graded else "error"), None
        if lack := self._lack(metrics):
            return "unscored", lack
        if self._gate.verdict:
            return self._verdicts.outcome(get(case, self._gate.verdict)), None
        if not (self._gate.scorers or self._reads_scores):
            graded.append(stated_outcome(case.get("success")))
        return worst(graded), None

    def _lack(self, metrics: Sequence[Fields]) -> str | None:
        if skipped := self._required - {str(metric.get("name")) for metric in metrics}:
            cure = "if that is meant, set gate.scorers, or `verdict: success`"
            return f"it lacks {some(sorted(map(brief, skipped)))}; {cure}"
        return None if metrics else "it has no metrics"

    @property
    def _reads_scores(self) -> bool:
        return bool(self._gate.pass_when or self._gate.pass_values) and not self._gate.verdict

    def _counts(self, metric: Fields) -> bool:
        return not self._gate.scorers or str(metric.get("name")) in self._gate.scorers

    def _outcome(self, metric: Fields) -> Outcome:
        if self._reads_scores:
            return self._verdicts.outcome(metric.get("score"))
        return stated_outcome(metric.get("success"))


def _echo(case: Fields) -> Echo:
    turns = [turn for turn in mappings(case.get("turns"), "turns") if turn.get("role") == "user"]
    inputs = [*chat.texts("input", case.get("input")), *chat.texts("turns", turns)]
    inputs += chat.texts("scenario", case.get("scenario"))
    pin = next(filter(None, (get(case, f"{key}.scenario_hash") for key in _METADATA)), None)
    return Echo(inputs, case.get("expectedOutput") or case.get("expectedOutcome"), pin)


def _unfinished(top: Fields, cases: Sequence[Fields]) -> str | None:
    passed, failed = top.get("testPassed"), top.get("testFailed")
    if not (isinstance(passed, int) and isinstance(failed, int)):
        return "it has no totals, which DeepEval adds last"
    if passed + failed > len(cases):
        return "it has fewer test cases than its totals count"
    return None
