"""Reports the verdict of each suite, on the disk or in a commit hook."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

from skewguard.base.errors import CannotCheck
from skewguard.base.findings import Finding
from skewguard.base.patterns import Pattern, any_match
from skewguard.base.report import (
    BELOW_THRESHOLD,
    FINDINGS,
    FINE,
    UNSETTLED,
    Advice,
    Report,
    combined,
)
from skewguard.base.verdict import FAIL, INCONCLUSIVE, PASS, Baseline, Scores, Verdict
from skewguard.base.wording import some
from skewguard.config import Config, results_path
from skewguard.config.context import Context
from skewguard.gate import advice, requirements
from skewguard.gate.attempts import Attempts
from skewguard.gate.evaluation import Evaluation, evaluate, with_results
from skewguard.gate.integrity import Coverage
from skewguard.lockstep import checking
from skewguard.lockstep.suite_state import SuiteState, one_suite, suite_states
from skewguard.repo.changes import Change
from skewguard.repo.snapshot import Snapshot
from skewguard.repo.stored import Index
from skewguard.results import files, in_use
from skewguard.results.conditions import is_same_model


class Request(NamedTuple):
    results: Sequence[Pattern] = ()  # in place of `gate.results`
    subject: str | None = None
    degrade: bool = False
    integrity_only: bool = False
    baseline: str | None = None
    baseline_subject: str | None = None
    limits: Mapping[str, float] = {}  # against the baseline, by measure
    all_configs: bool = False
    is_promotion: bool = False

    @property
    def has_baseline(self) -> bool:
        return (self.baseline, self.baseline_subject) != (None, None)


_STATUS = {PASS: FINE, FAIL: BELOW_THRESHOLD, INCONCLUSIVE: UNSETTLED}


def on_disk(context: Context, request: Request) -> Report:
    snapshot = context.worktree()
    report = combined(
        [
            _judge(local, state, request)
            for local in _contexts(context, snapshot, request)
            for state in _gated(local, snapshot, local.config(snapshot), request)
        ]
    )
    report = report._replace(advice=[*report.advice, *_on_absent(report.verdicts or ())])
    if request.integrity_only:
        return _on_integrity_alone(report, "--integrity-only lets that through.")
    return report


def _on_absent(verdicts: Sequence[Verdict]) -> Iterator[Advice]:
    """Suites may be for different subjects, so this fails nothing. `--subject` makes it fail."""
    suites = dict.fromkeys(one.suite for one in verdicts)
    for subject in dict.fromkeys(filter(None, (one.subject for one in verdicts))):
        judged = {one.suite for one in verdicts if one.subject == subject}
        if lacking := [suite for suite in suites if suite not in judged]:
            yield Advice(
                f"{subject} has no verdict for {some(lacking)}. To require one, pass --subject."
            )


def _contexts(context: Context, snapshot: Snapshot, request: Request) -> list[Context]:
    if not request.all_configs:
        return [context]
    contexts = context.each_config(snapshot)
    gated = [one for one in contexts if any(suite.gate for suite in one.config(snapshot).suites)]
    return gated or contexts[:1]  # which says what is missing


def _on_integrity_alone(report: Report, consequence: str) -> Report:
    """If an honest failure could not be recorded, the last passing run would stay in its place."""
    what = {BELOW_THRESHOLD: "A threshold is missed.", UNSETTLED: "A check is inconclusive."}
    if report.status not in what:
        return report
    return report._replace(status=FINE, summary=f"{what[report.status]} {consequence}")


def in_commit_hook(
    context: Context, index: Index, config: Config, change: Change | None, request: Request
) -> Report:
    if change and _has_no_gate(config, request):
        return Report("No suite has a `gate:` yet, so no results were judged.", verdicts=[])
    states = _gated(context, index, config, request)
    if change:
        in_use.check_untouched(context.repo, change.paths)
        states = [state for state in states if _is_touched(state, request, change)]
    if not states:
        return Report("No results have changed in the index, so none were judged.", verdicts=[])
    report = combined([_judge(context, state, request) for state in states])
    if request.integrity_only:
        return _on_integrity_alone(report, "The commit goes through.")
    return _on_integrity_alone(report, "The commit goes through; CI will fail.")


def _has_no_gate(config: Config, request: Request) -> bool:
    return not request.results and not any(suite.gate for suite in config.suites)


def _is_touched(state: SuiteState, request: Request, change: Change) -> bool:
    """A commit that leaves no results in git leaves no verdict to mislead anyone."""
    patterns = request.results or state.suite.results
    is_touched = any(any_match(patterns, results_path(path)) for path in change.paths)
    return is_touched and bool(files.all_matching(state.snapshot, patterns))


def _gated(
    context: Context, snapshot: Snapshot, config: Config, request: Request
) -> list[SuiteState]:
    if request.limits and not request.has_baseline:
        raise CannotCheck(f"--max-{min(request.limits)} needs a --baseline or a --baseline-subject")
    states = suite_states(context, snapshot, config)
    gated = [state for state in states if state.suite.gate]
    if request.results:
        return [one_suite(gated or states)]
    if not gated:
        problem = "no suite has a `gate:`; name the results, or add `gate: {results: [PATH]}`"
        raise CannotCheck(problem, config.path)
    return gated


def _judge(context: Context, state: SuiteState, request: Request) -> Report:
    everyone = evaluate(context, state, request.results, request.subject)
    judged = with_results(everyone)
    if request.baseline is None and request.baseline_subject:  # it is not compared with itself
        everyone = [one for one in everyone if one.subject != request.baseline_subject] or everyone
        judged = with_results(everyone)
    baseline = cache(partial(_baselines, context, state, request))
    report = combined([_of_subject(context, one, request, baseline) for one in judged])
    # The skew of a suite is the same for each of its subjects.
    notes = list({(text, *paste): Advice(text, paste) for text, paste in report.advice}.values())
    if idle := [one.subject for one in everyone if one not in judged and one.runs and one.subject]:
        notes.append(Advice(f"Not judged, having no current result: {some(idle)}."))
    return report._replace(findings=list(dict.fromkeys(report.findings)), advice=notes)


def _check_promotable(evaluation: Evaluation) -> None:
    """A promotion needs to know that the results are of today's agent, and of today's prompts."""
    state = evaluation.state
    if state.suite.subject_files is None:
        raise CannotCheck(
            "promote needs subject.files, since nothing else shows that the results are of today's "
            "agent. List its prompts, code and harness, or [] for none, under the suite "
            f"{state.suite.name}: {advice.on_subject_files(evaluation)}",
            state.config.path,
        )
    model, subject = evaluation.verdict.model, evaluation.subject
    is_anothers = model is not None and model in evaluation.neighbours
    if is_anothers and not is_same_model(str(subject), str(model), state.suite.reading.served_as):
        from skewguard.formats import yaml_text

        raise CannotCheck(
            f"the harness ran {model}, which is another subject here, so these may not be the "
            f"results of {subject}. If it is built on that model, add to gate.served_as: "
            f"{yaml_text.flow({subject: model})}",
            evaluation.used[0].path,
        )
    if evaluation.has_unechoed_inputs and evaluation.verdict.safety == "PASS":
        raise CannotCheck(
            "no input in these results holds its scenario's text, so the harness may have read "
            "another corpus. If it rewrites each input on purpose, set `gate.echo: []`",
            evaluation.used[0].path,
        )


def _of_subject(
    context: Context,
    evaluation: Evaluation,
    request: Request,
    found: Callable[[], Sequence[Evaluation]],
) -> Report:
    if request.is_promotion:
        _check_promotable(evaluation)
    state, verdict = evaluation.state, evaluation.verdict
    if verdict.scores:
        if request.has_baseline:
            verdict = verdict._replace(baseline=_compared(found(), evaluation, request))
        notes = [
            *advice.on_replays(evaluation),
            *advice.on_checks(context, evaluation, verdict, request.results),
        ]
        return Report(status=_STATUS[verdict.safety], verdicts=[verdict], advice=notes)

    findings, hints = list(evaluation.skew), checking.skew_advice(context, state, evaluation.skew)
    if evaluation.faults or evaluation.gaps:
        more, cures = advice.on_results(context, evaluation, request.results)
        findings, hints = findings + more, [*hints, *advice.on_replays(evaluation), *cures]
    if not request.degrade:
        return Report("", FINDINGS, findings, [verdict], advice=hints)
    scores = _degraded(evaluation, findings)
    return Report(
        "", _STATUS[scores.status], findings, [verdict._replace(degraded=scores)], advice=hints
    )


def _degraded(evaluation: Evaluation, findings: Sequence[Finding]) -> Scores:
    """For people, a result that is out of date is better than none."""
    state, current = evaluation.state, evaluation.coverage.results
    lacking = {f.scenario for f in findings if f.rule in ("missing-expectation", "missing-result")}
    results = [
        result
        for id_, own in {**evaluation.as_stored.results, **current}.items()
        if id_ in state.corpus.pins and id_ not in lacking
        for result in own
    ]
    coverage = Coverage(results, None, evaluation.failed_earlier)
    return requirements.score(state, Attempts(coverage, state.corpus.pins), evaluation.waived)


def _baselines(context: Context, state: SuiteState, request: Request) -> Sequence[Evaluation]:
    from skewguard.gate import baselines

    return baselines.find(
        context, state, request.baseline, request.baseline_subject, request.results
    )


def _compared(found: Sequence[Evaluation], now: Evaluation, request: Request) -> Baseline:
    from skewguard.gate import baselines, comparison

    then = baselines.pick(found, now)
    if request.is_promotion and request.limits and baselines.are_the_same_runs(then, now):
        raise CannotCheck(
            "the baseline is the very runs that are being promoted, so its limit would check "
            "nothing; name the results of the system that is in use, or a commit from before these"
        )
    return comparison.compare(then, now, request.limits)
