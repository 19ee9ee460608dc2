"""Compares the two sides of a change, from where it left its base."""

from typing import NamedTuple

from skewguard.base.findings import Finding
from skewguard.base.report import Advice, Report, combined
from skewguard.base.wording import shell_word
from skewguard.config.context import Context
from skewguard.optouts.codeowners import CodeOwners, Owners
from skewguard.repo import changes, history
from skewguard.repo.changes import Change
from skewguard.repo.snapshot import Snapshot
from skewguard.repo.stored import Commit
from skewguard.review import diff_report, differences, loosening, suite_diff, wiring
from skewguard.review.repo_state import RepoState


class _Span(NamedTuple):
    start: Commit
    end: Snapshot
    change: Change | None
    base: Commit
    has_fork: bool


def diff(
    context: Context, base_name: str, head_name: str | None, *, reveal: bool, all_configs: bool
) -> Report:
    """Without a head, the change ends at the working tree."""
    span = _span(context, base_name, head_name)
    if not all_configs:
        return _of_config(context, span, reveal)
    contexts = context.each_config(span.start, span.end)
    reports = {local.here or ".": _of_config(local, span, reveal) for local in contexts}
    if len(reports) > 1:
        reports = {folder: _about(folder, report) for folder, report in reports.items()}
    data = {"configs": {folder: report.data for folder, report in reports.items()}}
    return combined(list(reports.values()))._replace(data=data)


def _about(folder: str, report: Report) -> Report:
    return report._replace(lead=[f"In {folder}: {sentence}" for sentence in report.lead])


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
    return _Span(Commit(repo, start), end, change, Commit(repo, base), bool(fork))


def _of_config(context: Context, span: _Span, reveal: bool) -> Report:
    old, new = RepoState(context, span.start), RepoState(context, span.end)
    if not old.states and not new.states:
        context.suites(context.config(span.end))  # says what is missing
    paths = span.change.paths if span.change else []
    suites = {
        name: suite_diff.between(context, old.states.get(name), new.states.get(name))
        for name in {**old.states, **new.states}
    }
    loosened = [_with_fix(finding, span.start) for finding in loosening.findings(old, new)]
    found = diff_report.Found(
        f"From {old.snapshot.name} to {new.snapshot.name}",
        suites,
        differences.of_opt_outs(old.steps, new.steps, old.waivers, new.waivers),
        [*loosened, *loosening.of_results(suites, new.config.path)],
        _changed_wiring(old, new, paths),
        _other_files(old, new, paths),
        _reviewers(CodeOwners(span.base), paths, {*old.guarded_paths, *new.guarded_paths}),
    )
    report = diff_report.report(found, reveal)
    return report._replace(
        advice=_notes(new, span.has_fork), data={"base": span.start.id, **report.data}
    )


def _changed_wiring(old: RepoState, new: RepoState, paths: list[str]) -> dict[str, list[str]]:
    """Each changed file that runs, calls or is a gate or a consumer, with its jobs that changed."""
    wired = {*old.wired_paths, *new.wired_paths}
    consumers = {*old.config.pipelines.consumers, *new.config.pipelines.consumers}
    scripts = tuple(f"/{word.removeprefix('./')}" for line in consumers for word in line.split())
    return {
        path: wiring.changed_jobs(old.wired(path), new.wired(path))
        for path in paths
        if path in wired or f"/{path}".endswith(scripts)
    }


def _other_files(old: RepoState, new: RepoState, paths: list[str]) -> list[str]:
    before, after = old.manifest_fields, new.manifest_fields
    manifests = [path for path, fields in after.items() if before.get(path, fields) != fields]
    return [*manifests, *(path for path in paths if old.is_guarded(path) or new.is_guarded(path))]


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


def _notes(new: RepoState, has_fork: bool) -> list[Advice]:
    notes = [
        Advice(f"The suite {name} is out of lockstep after this change.")
        for name, state in new.states.items()
        if state.is_skewed
    ]
    if not has_fork:
        notes.append(
            Advice("This clone has no commit that both share, so BASE itself was compared.")
        )
    return notes
