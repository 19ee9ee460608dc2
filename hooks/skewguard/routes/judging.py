"""Runs the checks on one snapshot, for `check` and for the commands that need its answer."""

from collections.abc import Sequence
from contextlib import suppress

from skewguard.base.errors import CannotCheck
from skewguard.base.findings import Finding
from skewguard.base.report import FINDINGS, FINE, Advice, Report, worst_status
from skewguard.base.wording import count
from skewguard.config import Config, config_file
from skewguard.config.context import Context
from skewguard.lockstep import skew as lockstep
from skewguard.lockstep.manifest import is_blank
from skewguard.lockstep.suite_state import SuiteState
from skewguard.optouts.opt_out_state import OptOuts
from skewguard.repo import changes
from skewguard.repo.changes import Change
from skewguard.repo.snapshot import Snapshot
from skewguard.repo.stored import Commit, Index

LOCKSTEP, FLAGS = "lockstep", "flags"


def skew(context: Context, state: SuiteState) -> list[Finding]:
    fixes = context.fixes(state.config, state.suite)
    found = lockstep.check(state.corpus, state.manifest, state.suite, state.config.folder, fixes)
    return state.with_lines(found)


def skew_advice(context: Context, state: SuiteState, findings: Sequence[Finding]) -> list[Advice]:
    if not findings:
        return []
    suite, corpus, manifest = state.suite, state.corpus, state.manifest
    fixes = context.fixes(state.config, suite)
    sync = lockstep.sync_command(corpus, manifest, suite, state.config.folder, fixes, findings)
    stage = context.git_add(suite.manifest)
    if suite.rebuild:
        return [Advice("Rebuild the oracle, and stage it:", [sync, stage])]
    advice = [Advice("Check that the expectations still hold, then:", [sync, stage])]
    lacking = [f.scenario for f in findings if f.rule == "missing-expectation"]
    if lacking:
        what = count(len(lacking), "new expectation")
        if not manifest.states_expectations:
            advice.append(Advice(f"Add the {what} to {suite.manifest} yourself."))
        elif corpus.expected is None:
            advice.append(
                Advice(f"Fill in the {what} in {suite.manifest}, or pass --expect to sync.")
            )
        elif any(is_blank(corpus.expected[id_ or ""]) for id_ in lacking):
            advice.append(Advice(f"Each of them needs its {suite.shape.expected!r} in the corpus."))
    return advice


def judge(
    context: Context,
    snapshot: Snapshot,
    config: Config,
    only: str | None,
    change: Change | None = None,
    date: str | None = None,
) -> Report:
    """Only a hook gives a `change`. One that touches none of the inputs goes through."""
    states = context.states(snapshot, config) if only != FLAGS else []
    opt_outs = OptOuts(context, snapshot, config, date) if only != LOCKSTEP else None
    if change and not (
        any(state.is_touched_by(change) for state in states)
        or (opt_outs and opt_outs.are_touched_by(change))
    ):
        return Report(f"Nothing that skewguard guards has changed in {snapshot.name}.")

    findings: list[Finding] = []
    advice: list[Advice] = []
    outcomes = []
    for state in states:
        found = skew(context, state)
        findings += found
        advice += skew_advice(context, state, found)
    if findings:
        outcomes.append("the corpus and its oracle are out of lockstep")
    elif states:
        outcomes.append(in_lockstep(states))
    if opt_outs:
        found = opt_outs.findings()
        findings += found
        advice += opt_outs.advice(found)
        waived = count(len(opt_outs.review.waived), "waived opt-out")
        outcomes.append("opt-outs need review" if found else f"{waived}, none unreviewed")
    summary = f"Checked {snapshot.name}: {'; '.join(outcomes)}."
    status = FINDINGS if findings else FINE
    return Report(summary, status, findings, advice=advice, data={"snapshot": snapshot.name})


def in_lockstep(states: Sequence[SuiteState]) -> str:
    return f"{count(sum(len(state.corpus.pins) for state in states), 'scenario')} in lockstep"


def with_hints(context: Context, snapshot: Snapshot, config: Config, report: Report) -> Report:
    """Says where the cause really lies: in what is not staged, or in HEAD already."""
    hints = []
    if report.findings and isinstance(snapshot, Index):
        fixable = {config.waivers_path, *(suite.manifest for suite in config.suites)}
        if unstaged := sorted(fixable.intersection(changes.unstaged(context.repo))):
            hints.append(Advice("What is on disk is not staged:", [context.git_add(*unstaged)]))
    head = any(finding.suite for finding in report.findings) and context.repo.commit("HEAD")
    if head and _is_skewed(context, Commit(context.repo, head), config):
        hints.append(Advice(f"Skew was already in HEAD ({head[:10]}), before this change."))
    return report._replace(advice=[*hints, *report.advice])


def _is_skewed(context: Context, commit: Commit, like: Config) -> bool:
    with suppress(CannotCheck):
        if commit.has(like.path):
            states = context.states(commit, config_file.load(commit, like.folder, context.cache))
            return any(lockstep.is_skewed(s.corpus, s.manifest, s.suite) for s in states)
    return False


def combined(reports: Sequence[Report]) -> Report:
    verdicts = [verdict for report in reports for verdict in report.verdicts or ()]
    return Report(
        summary=" ".join(dict.fromkeys(report.summary for report in reports if report.summary)),
        status=worst_status([report.status for report in reports]),
        findings=[finding for report in reports for finding in report.findings],
        verdicts=verdicts or None,
        sections=[section for report in reports for section in report.sections],
        advice=[advice for report in reports for advice in report.advice],
    )
