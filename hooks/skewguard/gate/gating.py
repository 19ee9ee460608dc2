"""Judges the stored results of each suite: integrity first, and only then safety."""

from collections.abc import Sequence
from typing import NamedTuple

from skewguard.base.errors import CannotCheck
from skewguard.base.findings import Finding
from skewguard.base.patterns import Pattern, any_match
from skewguard.base.report import BELOW_THRESHOLD, FINDINGS, FINE, Advice, Report, combined
from skewguard.base.rules import RULES
from skewguard.base.verdict import Scores, Verdict
from skewguard.config import RUN_MANIFEST_SUFFIX, Config
from skewguard.config.context import Context
from skewguard.gate import integrity, loading, results_files, safety
from skewguard.gate.results_files import Store
from skewguard.lockstep import checking
from skewguard.lockstep.suite_state import SuiteState, one_suite, suite_states
from skewguard.repo.changes import Change
from skewguard.repo.snapshot import Snapshot
from skewguard.repo.stored import Index


class Request(NamedTuple):
    results: Sequence[Pattern] = ()  # in place of `gate.results`
    subject: str | None = None
    degrade: bool = False


def on_disk(context: Context, request: Request) -> Report:
    snapshot, disk = context.worktree(), results_files.Disk(context.repo)
    states = _gated(context, snapshot, context.config(snapshot), request)
    return combined([_judge(context, state, disk, request) for state in states])


def in_commit_hook(
    context: Context, index: Index, config: Config, change: Change | None, request: Request
) -> Report:
    states = _gated(context, index, config, request)
    if change:
        states = [state for state in states if _is_touched(state, request, change)]
    if not states:
        return Report("No results have changed in the index.", verdicts=[])
    report = combined([_judge(context, state, index, request) for state in states])
    if report.status != BELOW_THRESHOLD:
        return report
    # If an honest failure could not be committed, the last passing run would stay in its place.
    return report._replace(
        status=FINE, summary="A threshold is missed. The commit goes through; CI will fail."
    )


def _is_touched(state: SuiteState, request: Request, change: Change) -> bool:
    patterns = request.results or state.suite.results
    return any(any_match(patterns, path.removesuffix(RUN_MANIFEST_SUFFIX)) for path in change.paths)


def _gated(
    context: Context, snapshot: Snapshot, config: Config, request: Request
) -> list[SuiteState]:
    states = [state for state in suite_states(context, snapshot, config) if state.suite.gate]
    if not states:
        problem = "no suite has a `gate:`, so there is nothing to judge results by"
        raise CannotCheck(problem, config.path)
    if request.results:
        return [one_suite(states)]
    return states


def _judge(context: Context, state: SuiteState, store: Store, request: Request) -> Report:
    suite, corpus, gate = state.suite, state.corpus, state.suite.gate
    assert gate
    safety.check_severities(gate, corpus, state.config.path)
    runs = loading.load(store, _results_paths(state, store, request.results), suite, gate, corpus)
    skew = checking.skew_findings(context, state)
    faults = integrity.check(runs, corpus, state.oracle_hash, request.subject)
    verdict = Verdict(suite.name, integrity.subject_of(runs), corpus.hash, state.oracle_hash)
    if not skew and not faults:
        scores = safety.score(runs, corpus, gate)
        return Report(status=_status(scores), verdicts=[verdict._replace(scores=scores)])

    report = _withheld(context, state, skew, faults, request.subject)
    if not request.degrade:
        return report._replace(verdicts=[verdict])
    incomplete = ("missing-expectation", "missing-result")
    lacking = {f.scenario for f in report.findings if f.scenario and f.rule in incomplete}
    scores = safety.score(runs, corpus, gate, lacking)
    return report._replace(status=_status(scores), verdicts=[verdict._replace(degraded=scores)])


def _status(scores: Scores) -> int:
    return FINE if scores.ok else BELOW_THRESHOLD


def _withheld(
    context: Context,
    state: SuiteState,
    skew: list[Finding],
    faults: list[Finding],
    subject: str | None,
) -> Report:
    options = ("--subject", subject) if subject else ()
    run = context.fixes(state.config, state.suite).command("run", (), *options)
    rerun = f"{run} -- YOUR_HARNESS"
    advice = checking.skew_advice(context, state, skew)
    if faults:
        cures = dict.fromkeys(RULES[finding.rule].cure for finding in faults)
        advice.append(Advice(" ".join(cures), [rerun]))
    faults = [finding._replace(suite=state.suite.name, fix=rerun) for finding in faults]
    return Report(status=FINDINGS, findings=[*skew, *state.with_lines(faults)], advice=advice)


def _results_paths(state: SuiteState, store: Store, named: Sequence[Pattern]) -> list[str]:
    patterns = named or state.suite.results
    if not patterns:
        raise CannotCheck("name the results, or set gate.results", state.config.path)
    paths = set()
    for pattern in patterns:
        found = results_files.matching(store, pattern)
        is_run_manifest = pattern.path.endswith(RUN_MANIFEST_SUFFIX)  # a shell glob takes those too
        if not found and not is_run_manifest:
            problem = f"no results here in {store.name}; they were deleted, or never written"
            raise CannotCheck(problem, pattern.path)
        paths.update(found)
    if not paths:
        raise CannotCheck("is a run manifest; name the results beside it", patterns[0].path)
    return sorted(paths)
