"""A suite's skew, with its lines and with what to do about it."""

from collections.abc import Sequence

from skewguard.base.findings import Finding
from skewguard.base.report import Advice
from skewguard.base.rules import RULES
from skewguard.base.wording import count
from skewguard.config.context import Context
from skewguard.lockstep import skew, sync_fix
from skewguard.lockstep.manifest import is_blank
from skewguard.lockstep.suite_state import SuiteState


def skew_findings(context: Context, state: SuiteState) -> list[Finding]:
    fixes = context.fixes(state.config, state.suite)
    found = skew.check(state.corpus, state.manifest, state.suite, state.config.folder, fixes)
    return state.with_lines(found)


def skew_advice(context: Context, state: SuiteState, findings: Sequence[Finding]) -> list[Advice]:
    for_sync = [finding for finding in findings if finding.rule != "unknown-severity"]
    advice = _sync_advice(context, state, for_sync)
    if len(for_sync) < len(findings):
        advice.insert(0, Advice(RULES["unknown-severity"].cure))
    return advice


def _sync_advice(context: Context, state: SuiteState, findings: Sequence[Finding]) -> list[Advice]:
    if not findings:
        return []
    suite, folder = state.suite, state.config.folder
    fixes = context.fixes(state.config, suite)
    sync = sync_fix.for_all(state.corpus, state.manifest, suite, folder, fixes, findings)
    stage = context.git_add(suite.manifest)
    if suite.rebuild:
        return [Advice("Rebuild the oracle, and stage it:", [sync, stage])]
    advice = [Advice("Check that the expectations still hold, then:", [sync, stage])]
    lacking = [f.scenario for f in findings if f.scenario and f.rule == "missing-expectation"]
    if lacking:
        advice += _about_expectations(state, lacking)
    return advice


def _about_expectations(state: SuiteState, lacking: Sequence[str]) -> list[Advice]:
    suite, expected = state.suite, state.corpus.expected
    what = count(len(lacking), "new expectation")
    if not state.manifest.states_expectations:
        return [Advice(f"Add the {what} to {suite.manifest} yourself.")]
    if expected is None:
        return [Advice(f"Fill in the {what} in {suite.manifest}, or pass --expect to sync.")]
    if any(is_blank(expected[id_]) for id_ in lacking):
        return [Advice(f"Each of them needs its {suite.shape.expected!r} in the corpus.")]
    return []


def in_lockstep(states: Sequence[SuiteState]) -> str:
    return f"{count(sum(len(state.corpus.pins) for state in states), 'scenario')} in lockstep"
