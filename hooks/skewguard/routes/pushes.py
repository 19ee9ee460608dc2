"""Judges a pushed commit, which may be from before adoption or may delete the config."""

from skewguard.base.patterns import folders_upward
from skewguard.base.report import Report, combined
from skewguard.config import config_file
from skewguard.config.context import Context
from skewguard.repo import changes
from skewguard.repo.changes import Change
from skewguard.repo.stored import Commit
from skewguard.routes import judging, removal


def judge_nearest(context: Context, tip: Commit, base: str | None, only: str | None) -> Report:
    """By the config at or above the current folder. `base` is what the other side has already."""
    if config := context.find_config(tip):
        return judging.judge(context, tip, config, only, _change(tip, base))
    if config_file.all_folders(tip):
        raise context.no_config(tip)
    return _without_config(context, tip, base, folders_upward(context.repo.prefix))


def judge_all(context: Context, tip: Commit, base: str | None, *, in_full: bool) -> Report:
    """By every config that the commit has."""
    folders = config_file.all_folders(tip)
    change = None if in_full else _change(tip, base)
    reports = [
        judging.judge(context.within(folder), tip, context.config_in(tip, folder), None, change)
        for folder in folders
    ]
    if removed := removal.check(_config_folders(context, base), folders, tip.name, base or ""):
        reports.append(removed)
    elif not folders:
        likely = ["", *_config_folders(context, context.repo.commit("HEAD"))]
        reports.append(_without_config(context, tip, base, likely))
    return combined(reports)


def _change(tip: Commit, base: str | None) -> Change | None:
    if base is None:
        return None
    return changes.between(tip.repo, base, tip.id)


def _config_folders(context: Context, commit: str | None) -> list[str]:
    if commit is None:
        return []
    return config_file.all_folders(Commit(context.repo, commit))


def _without_config(context: Context, tip: Commit, base: str | None, folders: list[str]) -> Report:
    repo = context.repo
    for path in dict.fromkeys(map(config_file.path_in, folders)):
        if base and repo.attempt("cat-file", "-e", f"{base}:{path}") is not None:
            return removal.config_removed(path, tip.name, base)
        written = ("--format=%H", "--full-history", "--diff-filter=AM", "--no-patch")
        if last := repo.attempt("log", "-1", *written, tip.id, "--", path):
            return removal.config_removed(path, tip.name, last)
    return Report(f"Passed over {tip.name}, which is from before skewguard was adopted.")
