"""Compares the two sides of a change, from where it left its base."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from skewguard.base.findings import Finding
from skewguard.base.report import Advice, Report, combined
from skewguard.base.wording import count, shell_word, some
from skewguard.config import results_path
from skewguard.config.context import Context
from skewguard.lockstep.suite_state import SuiteState
from skewguard.optouts.codeowners import CodeOwners, Owners
from skewguard.repo import changes, history
from skewguard.repo.changes import Change
from skewguard.repo.snapshot import Snapshot
from skewguard.repo.stored import Commit
from skewguard.review import (
    branch_failures,
    diff_lead,
    diff_report,
    differences,
    loosening,
    pipeline_changes,
    side_results,
    suite_diff,
    was_failing,
)
from skewguard.review.diff_report import Found
from skewguard.review.named_results import NamedResults
from skewguard.review.repo_state import RepoState
from skewguard.review.scenario_changes import severity_rank
from skewguard.review.suite_diff import SuiteDiff


class _Span(NamedTuple):
    start: Commit
    end: Snapshot
    change: Change
    base: Commit
    head: str  # the last commit, also where the working tree is the end
    has_fork: bool
    # Results from the command line, in place of each side's own:
    before: NamedResults | None = None
    after: NamedResults | None = None


def diff(
    context: Context,
    base_name: str,
    head_name: str | None,
    *,
    results: Sequence[str],
    base_results: Sequence[str],
    reveal: bool,
    all_configs: bool,
) -> Report:
    """Without a head, the change ends at the working tree."""
    span = _span(context, base_name, head_name)
    contexts = context.each_config(span.start, span.end) if all_configs else [context]
    olds, news = ([RepoState(local, side) for local in contexts] for side in (span.start, span.end))
    span = span._replace(
        before=_named(context, base_results or results, olds), after=_named(context, results, news)
    )
    found = {
        local.here or ".": _of_config(local, span, old, new)
        for local, old, new in zip(contexts, olds, news, strict=True)
    }
    reports = {folder: diff_report.report(one, reveal) for folder, one in found.items()}
    data = {folder: {"base": span.start.id, **one.data} for folder, one in reports.items()}
    report = combined(list(reports.values()))
    return report._replace(
        alerts=diff_lead.alerts(found),
        lead=diff_lead.lead(found),
        advice=[*report.advice, *_notes_on_span(span, bool(base_results))],
        data={"configs": data} if all_configs else data[context.here or "."],
    )


def _named(
    context: Context, typed: Sequence[str], sides: Sequence[RepoState]
) -> NamedResults | None:
    states = [state for side in sides for state in side.all_states]
    return NamedResults(context.repo, typed, states) if typed else None


def _span(context: Context, base_name: str, head_name: str | None) -> _Span:
    repo = context.repo
    base, head = repo.require_commit(base_name), repo.require_commit(head_name or "HEAD")
    fork = history.merge_base(repo, base, head)
    start = fork or base
    end: Snapshot
    if head_name:
        end, change = Commit(repo, head), changes.between(repo, start, head)
    else:
        end, change = context.worktree(), changes.since(repo, start)
    change = change or Change([], [])
    return _Span(Commit(repo, start), end, change, Commit(repo, base), head, bool(fork))


def _of_config(context: Context, span: _Span, old: RepoState, new: RepoState) -> Found:
    if not old.states and not new.states:
        context.suites(context.config(span.end))  # says what is missing
    paths = _less_named_results(span)
    notes: list[Advice] = []
    suites = {
        name: _of_suite(context, span, old.states.get(name), new.states.get(name), notes)
        for name in {**old.states, **new.states}
    }
    loosened = [_with_fix(finding, span.start) for finding in loosening.findings(old, new)]
    of_systems = {path for suite in suites.values() for path in suite.shared.system}
    pipelines = pipeline_changes.between(old, new, paths, of_systems)
    named = {one.path for one in pipelines}
    return Found(
        f"From {old.snapshot.name} to {new.snapshot.name}",
        suites,
        differences.of_opt_outs(old.steps, new.steps, old.waivers, new.waivers),
        [*loosened, *loosening.of_results(suites, new.config.path)],
        pipelines,
        [path for path in span.change.paths if old.holds_results(path) or new.holds_results(path)],
        [path for path in _other_files(old, new, suites, paths) if path not in named],
        _reviewers(CodeOwners(span.base), paths, {*old.guarded_paths, *new.guarded_paths}),
        notes,
        has_named_results=bool(span.before or span.after),
    )


def _less_named_results(span: _Span) -> list[str]:
    """The changed paths, less a copy of results that merely lies in the working tree."""
    paths = span.change.paths
    if span.before and not span.end.is_as_committed:
        copied = set(chain(span.before.strays, *span.before.by_suite.values()))
        return [path for path in paths if results_path(path) not in copied]
    return paths


def _of_suite(
    context: Context,
    span: _Span,
    old: SuiteState | None,
    new: SuiteState | None,
    notes: list[Advice],
) -> SuiteDiff:
    """It adds to `notes`."""
    then = side_results.load(context, old, span.before)
    now = side_results.load(context, new, span.after)
    suite = suite_diff.between(then, now, span.change)
    renamed = suite.found.renamed
    gone = list(was_failing.between(then, now, suite.shared, renamed))
    commits = branch_failures.commits(new, span.start.id, span.head) if new else []
    for commit in commits[: branch_failures.MOST_COMMITS]:
        gone += branch_failures.lost(context, commit, now, renamed)
    if now.lack and (span.before or span.after):  # results that were not handed over are not lost
        gone = [one for one in gone if one.how != was_failing.DISCARDED]
    gone = was_failing.each_once(gone, renamed)
    gone.sort(key=lambda one: (severity_rank(one.severity, suite.order), one.scenario))
    suite = suite._replace(was_failing=gone)
    if new:
        notes += map(Advice, _notes_on_suite(new, suite, len(commits)))
    if now.lack and not span.after and not then.evaluations:
        notes.append(Advice(f"If {suite.state.suite.name} has results elsewhere, pass --results."))
    return suite


def _other_files(
    old: RepoState, new: RepoState, suites: Mapping[str, SuiteDiff], paths: Sequence[str]
) -> list[str]:
    unexplained = [
        suite.state.suite.manifest
        for suite in suites.values()
        if not (suite.scenarios or suite.shared.judge or suite.found.files_changed)
    ]
    return [p for p in paths if p in unexplained or old.is_policy(p) or new.is_policy(p)]


def _with_fix(finding: Finding, start: Commit) -> Finding:
    return finding._replace(
        fix=f"git checkout {start.id[:12]} -- {shell_word(f':/{finding.path}')}"
    )


def _reviewers(owners: CodeOwners, paths: list[str], guarded: set[str]) -> dict[Owners, list[str]]:
    """`owners` are the base branch's, as the forges have it."""
    paths_by_owners: dict[Owners, list[str]] = {}
    for path in paths:
        who = owners.of(path)
        if who or path in guarded:
            paths_by_owners.setdefault(who, []).append(path)
    return paths_by_owners


def _notes_on_suite(state: SuiteState, suite: SuiteDiff, commits: int) -> Iterator[str]:
    name = state.suite.name
    if state.is_skewed:
        yield f"The suite {name} is out of lockstep after this change."
    is_discarded = any(one.how == was_failing.DISCARDED for one in suite.was_failing)
    if is_discarded and state.suite.subject_files is None:
        yield f"The suite {name} has no subject.files, so a mended system looks like a rerun."
    if commits > branch_failures.MOST_COMMITS:
        yield (
            f"Of {commits:,} commits that change the results of {name}, only the newest "
            f"{branch_failures.MOST_COMMITS} were searched for failures."
        )


def _notes_on_span(span: _Span, has_base_results: bool) -> Iterator[Advice]:
    for named in filter(None, (span.after, span.before if has_base_results else None)):
        if strays := named.strays:
            number = count(len(strays), "results file")
            yield Advice(f"No suite here could be found for {number}: {some(strays)}.")
    if not span.has_fork:
        yield Advice("This clone has no commit that both share, so BASE itself was compared.")
