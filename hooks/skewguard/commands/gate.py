"""The split-verdict gate on stored results.

Integrity: do corpus, oracle and results belong together? Safety: only if they do, the pass rate,
overall and by severity. Inside a commit hook it reads the index and blocks on integrity alone.
"""

from argparse import Namespace
from collections.abc import Sequence

from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern, is_outside
from skewguard.base.report import BELOW_THRESHOLD, FINDINGS, FINE, Advice, Report
from skewguard.base.rules import RULES
from skewguard.base.verdict import Verdict
from skewguard.commands import Parser, filled
from skewguard.config import RUN_MANIFEST_SUFFIX, Config
from skewguard.config.context import Context, one_suite
from skewguard.gate import harnesses, integrity, results_files, safety
from skewguard.gate.results_files import Store
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo import changes, hook_stage
from skewguard.repo.changes import Change
from skewguard.repo.snapshot import Snapshot
from skewguard.repo.stored import Index
from skewguard.routes import judging


def add_arguments(parser: Parser) -> None:
    parser.add_argument("results", nargs="*", metavar="RESULTS", help="default: gate.results")
    parser.add_argument(
        "--subject", type=filled, metavar="TEXT", help="the system that the results must be of"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--fail-on-skew", action="store_true", help="no score under skew (the default)"
    )
    mode.add_argument(
        "--no-fail-on-skew", action="store_true", help="a degraded report, for people only"
    )


def execute(args: Namespace, context: Context) -> Report:
    patterns = [Pattern(context.repo.from_root(typed)) for typed in args.results]
    if hook_stage.is_committing() and not any(is_outside(pattern.path) for pattern in patterns):
        index = Index(context.repo)
        change = changes.staged(context.repo)
        return in_commit_hook(
            context,
            index,
            context.config(index),
            change,
            patterns,
            args.subject,
            args.no_fail_on_skew,
        )
    snapshot = context.worktree()
    states = _gated(context, snapshot, context.config(snapshot), patterns)
    disk = results_files.Disk(context.repo)
    return judging.combined(
        [_judge(context, s, disk, patterns, args.subject, args.no_fail_on_skew) for s in states]
    )


def in_commit_hook(
    context: Context,
    index: Index,
    config: Config,
    change: Change | None,
    patterns: Sequence[Pattern] = (),
    subject: str | None = None,
    degrade: bool = False,
) -> Report:
    def is_touched(state: SuiteState) -> bool:
        paths = (path.removesuffix(RUN_MANIFEST_SUFFIX) for path in change.paths) if change else ()
        return not change or any(
            p.matches(path) for path in paths for p in patterns or state.suite.results
        )

    states = list(filter(is_touched, _gated(context, index, config, patterns)))
    if not states:
        return Report("No results have changed in the index.", verdicts=[])
    report = judging.combined(
        [_judge(context, state, index, patterns, subject, degrade) for state in states]
    )
    if report.status != BELOW_THRESHOLD:
        return report
    # If an honest failure could not be committed, the last passing run would stay in its place.
    return report._replace(
        status=FINE, summary="A threshold is missed. The commit goes through; CI will fail."
    )


def _gated(
    context: Context, snapshot: Snapshot, config: Config, patterns: Sequence[Pattern]
) -> list[SuiteState]:
    states = [state for state in context.states(snapshot, config) if state.suite.gate]
    if not states:
        raise CannotCheck(
            "no suite has a `gate:`, so there is nothing to judge results by", config.path
        )
    return [one_suite(states)] if patterns else states


def _judge(
    context: Context,
    state: SuiteState,
    store: Store,
    patterns: Sequence[Pattern],
    subject: str | None,
    degrade: bool,
) -> Report:
    suite, corpus, gate = state.suite, state.corpus, state.suite.gate
    assert gate
    safety.check_severities(gate, corpus, state.config.path)
    runs = harnesses.load(store, _results_paths(state, store, patterns), suite, gate, corpus)
    skew = judging.skew(context, state)
    rerun = (
        context.fixes(state.config, suite).command(
            "run", (), *(("--subject", subject) if subject else ())
        )
        + " -- YOUR_HARNESS"
    )
    found = integrity.check(runs, corpus, state.oracle_hash, subject)
    findings = [*skew, *state.with_lines([f._replace(suite=suite.name, fix=rerun) for f in found])]

    verdict = Verdict(suite.name, integrity.subject_of(runs), corpus.hash, state.oracle_hash, None)
    if not findings:
        scores = safety.score(runs, corpus, gate)
        return Report(
            status=FINE if scores.ok else BELOW_THRESHOLD,
            verdicts=[verdict._replace(scores=scores)],
        )
    advice = judging.skew_advice(context, state, skew)
    if found:
        cures = dict.fromkeys(RULES[finding.rule].cure for finding in found)
        advice.append(Advice(" ".join(cures), [rerun]))
    if not degrade:
        return Report(status=FINDINGS, findings=findings, verdicts=[verdict], advice=advice)
    incomplete = ("missing-expectation", "missing-result")
    scores = safety.score(
        runs, corpus, gate, {f.scenario or "" for f in findings if f.rule in incomplete}
    )
    status = FINE if scores.ok else BELOW_THRESHOLD
    return Report(
        status=status,
        findings=findings,
        verdicts=[verdict._replace(degraded=scores)],
        advice=advice,
    )


def _results_paths(state: SuiteState, store: Store, named: Sequence[Pattern]) -> list[str]:
    patterns = named or state.suite.results
    if not patterns:
        raise CannotCheck("name the results, or set gate.results", state.config.path)
    paths = set()
    for pattern in patterns:
        found = results_files.matching(store, pattern)
        if not found and not pattern.path.endswith(
            RUN_MANIFEST_SUFFIX
        ):  # a shell glob takes those too
            raise CannotCheck(
                f"no results here in {store.name}; they were deleted, or never written",
                pattern.path,
            )
        paths.update(found)
    if not paths:
        raise CannotCheck("is a run manifest; name the results beside it", patterns[0].path)
    return sorted(paths)
