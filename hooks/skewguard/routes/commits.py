"""Judges what is about to be committed, or one commit, or the files on disk."""

from collections.abc import Callable, Iterator, Sequence

from skewguard.base.report import Report
from skewguard.config import Config, config_file
from skewguard.config.context import Context
from skewguard.gate.running import journal
from skewguard.repo import changes
from skewguard.repo.changes import Change
from skewguard.repo.snapshot import Snapshot
from skewguard.repo.stored import Commit, Index
from skewguard.routes import judging, removal


def judge_commit(context: Context, revision: str, only: str | None) -> Report:
    commit = Commit(context.repo, context.repo.require_commit(revision))
    return judging.judge(context, commit, context.config(commit), only)


def judge_uncommitted(context: Context, snapshot: Snapshot, only: str | None) -> Report:
    """The index or the working tree, by the config at or above the current folder."""
    return _judge(context, snapshot, context.config(snapshot), only, None)


def judge_in_hook(
    context: Context, index: Index, change: Callable[[], Change | None], only: str | None
) -> Report:
    return _judge(context, index, context.config(index), only, change())


def _judge(
    context: Context, snapshot: Snapshot, config: Config, only: str | None, change: Change | None
) -> Report:
    if change:
        journal.check_untouched(context.repo, change.paths)
    report = judging.judge(context, snapshot, config, only, change)
    return judging.with_hints(context, snapshot, config, report)


def judge_by_every_config(context: Context) -> Iterator[Report]:
    """The index, with the gate on any results that the commit touches."""
    index, change = Index(context.repo), changes.staged(context.repo)
    folders = config_file.all_folders(index)
    if change:
        yield from _deleted_config(context, folders, change)
    for folder in folders:
        config, local = context.config_in(index, folder), context.within(folder)
        report = _judge(local, index, config, None, change)
        yield report
        if change and not report.status and _touches_results(change, config):
            from skewguard.gate import gating

            yield gating.in_commit_hook(local, index, config, change, gating.Request())


def _deleted_config(context: Context, folders: Sequence[str], change: Change) -> Iterator[Report]:
    gone = [folder for folder in config_file.folders_among(change.paths) if folder not in folders]
    if gone and len(folders) < len(config_file.all_folders(Commit(context.repo, "HEAD"))):
        yield removal.config_removed(config_file.path_in(gone[0]), "this commit", "HEAD")


def _touches_results(change: Change, config: Config) -> bool:
    return any(suite.holds_results(path) for suite in config.suites for path in change.paths)
