"""Judges the stored results of each suite: integrity first, and only then safety."""

from collections.abc import Sequence
from typing import NamedTuple

from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern, any_match
from skewguard.base.report import BELOW_THRESHOLD, FINDINGS, FINE, Advice, Report, combined
from skewguard.base.verdict import Baseline, Verdict
from skewguard.config import Config, results_path
from skewguard.config.context import Context
from skewguard.gate import cures, ignored_files, results_files, safety, stored_results, subjects
from skewguard.gate.results_files import Store
from skewguard.gate.running import journal
from skewguard.gate.stored_results import StoredResults
from skewguard.lockstep import checking
from skewguard.lockstep.suite_state import SuiteState, one_suite, suite_states
from skewguard.repo import hook_stage
from skewguard.repo.changes import Change
from skewguard.repo.snapshot import Snapshot
from skewguard.repo.stored import Index


class Request(NamedTuple):
    results: Sequence[Pattern] = ()  # in place of `gate.results`
    subject: str | None = None
    degrade: bool = False
    integrity_only: bool = False
    baseline: str | None = None
    max_regressions: int | None = None
    all_configs: bool = False


def on_disk(context: Context, request: Request) -> Report:
    notes = _put_back(context)
    snapshot, disk = context.worktree(), results_files.Disk(context.repo)
    reports = []
    for local in _contexts(context, snapshot, request):
        for state in _gated(local, snapshot, local.config(snapshot), request):
            journal.check_none_on(context.repo, request.results or state.suite.results)
            ignored_files.check(state)
            reports.append(_judge(local, state, disk, request))
    report = combined([*reports, Report(advice=notes)])
    if request.integrity_only:
        return _on_integrity_alone(report, "--integrity-only lets that through.")
    return report


def _contexts(context: Context, snapshot: Snapshot, request: Request) -> list[Context]:
    if not request.all_configs:
        return [context]
    contexts = context.each_config(snapshot)
    gated = [one for one in contexts if any(suite.gate for suite in one.config(snapshot).suites)]
    return gated or contexts[:1]  # which says what is missing


def _on_integrity_alone(report: Report, consequence: str) -> Report:
    """If an honest failure could not be recorded, the last passing run would stay in its place."""
    if report.status != BELOW_THRESHOLD:
        return report
    return report._replace(status=FINE, summary=f"A threshold is missed. {consequence}")


def _put_back(context: Context) -> list[Advice]:
    """What a killed `run` left aside. A hook never changes the working tree."""
    if hook_stage.is_any_hook() or not journal.all_in(context.repo):
        return []
    from skewguard.gate.running import settling

    with journal.exclusively(context.repo):
        return settling.recover(context)


def in_commit_hook(
    context: Context, index: Index, config: Config, change: Change | None, request: Request
) -> Report:
    if change and _has_no_gate(config, request):
        return Report("No suite has a `gate:` yet, so no results were judged.", verdicts=[])
    states = _gated(context, index, config, request)
    if change:
        journal.check_untouched(context.repo, change.paths)
        states = [state for state in states if _is_touched(state, request, change)]
    if not states:
        return Report("No results have changed in the index, so none were judged.", verdicts=[])
    report = combined([_judge(context, state, index, request) for state in states])
    if request.integrity_only:
        return _on_integrity_alone(report, "The commit goes through.")
    return _on_integrity_alone(report, "The commit goes through; CI will fail.")


def _has_no_gate(config: Config, request: Request) -> bool:
    return not request.results and not any(suite.gate for suite in config.suites)


def _is_touched(state: SuiteState, request: Request, change: Change) -> bool:
    patterns = request.results or state.suite.results
    return any(any_match(patterns, results_path(path)) for path in change.paths)


def _gated(
    context: Context, snapshot: Snapshot, config: Config, request: Request
) -> list[SuiteState]:
    if request.max_regressions is not None and request.baseline is None:
        raise CannotCheck("--max-regressions needs a --baseline")
    states = suite_states(context, snapshot, config)
    gated = [state for state in states if state.suite.gate]
    if request.results:
        return [one_suite(gated or states)]
    if not gated:
        problem = "no suite has a `gate:`; name the results, or add `gate: {results: [PATH]}`"
        raise CannotCheck(problem, config.path)
    return gated


def _judge(context: Context, state: SuiteState, store: Store, request: Request) -> Report:
    stored = stored_results.read(state, store, request.results, request.subject)
    suite, gate, corpus, assessment = state.suite, stored.gate, state.corpus, stored.assessment
    skew = checking.skew_findings(context, state)
    skew += state.with_lines(safety.unknown_severities(suite, gate, corpus))
    verdict = _verdict(state, stored)
    if not (skew or assessment.findings or assessment.gaps):
        baseline = _baseline(context, state, stored, request)
        verdict = verdict._replace(scores=stored.scores(state), baseline=baseline)
        return Report(status=_status(verdict.safety == "PASS"), verdicts=[verdict])

    report = Report(
        status=FINDINGS, findings=skew, advice=checking.skew_advice(context, state, skew)
    )
    if assessment.findings or assessment.gaps:
        findings, advice = cures.for_results(
            context, state, assessment, stored.runs, request.results, request.subject
        )
        report = report._replace(findings=[*skew, *findings], advice=[*report.advice, *advice])
    if not request.degrade:
        return report._replace(verdicts=[verdict])
    scores = safety.score(_degraded_outcomes(stored, report), corpus, suite, gate)
    return report._replace(status=_status(scores.ok), verdicts=[verdict._replace(degraded=scores)])


def _verdict(state: SuiteState, stored: StoredResults) -> Verdict:
    assessment = stored.assessment
    runs = assessment.runs or stored.runs
    return Verdict(
        state.suite.name,
        subjects.subject_of(runs),
        state.corpus.hash,
        state.oracle_hash,
        model=subjects.model_of(runs),
        carried_over=assessment.carried_over(stored.today),
        cross_checked=assessment.cross_checked,
        flaky=assessment.coverage.flaky,
        unused=assessment.unused,
    )


def _degraded_outcomes(stored: StoredResults, report: Report) -> dict[str, str]:
    """For people, a result that is out of date is better than none."""
    outcomes: dict[str, str] = {**stored.latest_outcomes(), **stored.assessment.coverage.outcomes}
    for finding in report.findings:
        if finding.scenario and finding.rule in ("missing-expectation", "missing-result"):
            outcomes[finding.scenario] = "incomplete"
    return outcomes


def _status(is_safe: bool) -> int:
    return FINE if is_safe else BELOW_THRESHOLD


def _baseline(
    context: Context, state: SuiteState, stored: StoredResults, request: Request
) -> Baseline | None:
    if request.baseline is None:
        return None
    from skewguard.gate import baselines, comparison

    earlier = baselines.find(context, state, stored, request.baseline, request.results)
    if request.max_regressions is not None and not earlier.outcomes:
        raise CannotCheck(
            "no scenario has the same pin and expectation in the baseline, so --max-regressions "
            "would check nothing; name a later baseline"
        )
    outcomes = stored.assessment.coverage.outcomes
    baseline = comparison.compare(earlier, outcomes, state.corpus, state.suite, stored.gate)
    return baseline._replace(max_regressions=request.max_regressions)
