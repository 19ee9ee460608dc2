"""Judges a pushed commit, which may be from before adoption or may delete the config."""

from skewguard.base.findings import Finding
from skewguard.base.patterns import folders_upward
from skewguard.base.report import FINDINGS, Advice, Report
from skewguard.base.wording import shell_word
from skewguard.config import config_file
from skewguard.config.context import Context
from skewguard.repo import changes
from skewguard.repo.stored import Commit
from skewguard.routes import judging


def judge_nearest(context: Context, tip: Commit, base: str | None, only: str | None) -> Report:
    """By the config at or above the current folder. `base` is what the other side has already."""
    if config := context.find_config(tip):
        change = changes.between(context.repo, base, tip.id) if base else None
        return judging.judge(context, tip, config, only, change)
    if config_file.all_folders(tip):
        context.config(tip)  # says which -C is missing
    return _without_config(context, tip, base, folders_upward(context.repo.prefix))


def judge_all(context: Context, tip: Commit, base: str | None, *, in_full: bool) -> Report:
    """By every config that the commit has."""
    repo, folders = context.repo, config_file.all_folders(tip)
    old_folders = config_file.all_folders(Commit(repo, base)) if base else []
    change = changes.between(repo, base, tip.id) if base and not in_full else None
    reports = [
        judging.judge(
            context.within(folder), tip, config_file.load(tip, folder, context.cache), None, change
        )
        for folder in folders
    ]
    # As many configs as before, in other folders, is a move.
    if not folders or len(folders) < len(old_folders):
        gone = [folder for folder in old_folders if folder not in folders]
        reports.append(_without_config(context, tip, base, gone or _folders_of_head(context)))
    return judging.combined(reports)


def _folders_of_head(context: Context) -> list[str]:
    head = context.repo.commit("HEAD")
    return ["", *(config_file.all_folders(Commit(context.repo, head)) if head else ())]


def _without_config(context: Context, tip: Commit, base: str | None, folders: list[str]) -> Report:
    repo = context.repo
    for path in dict.fromkeys(map(config_file.path_in, folders)):
        if base and repo.attempt("cat-file", "-e", f"{base}:{path}") is not None:
            return config_removed(path, tip.name, base)
        written = ("--format=%H", "--full-history", "--diff-filter=AM", "--no-patch")
        if last := repo.attempt("log", "-1", *written, tip.id, "--", path):
            return config_removed(path, tip.name, last)
    return Report(f"Passed over {tip.name}, which is from before skewguard was adopted.")


def config_removed(path: str, where: str, source: str) -> Report:
    fix = f"git checkout {shell_word(source)} -- {shell_word(':/' + path)}"
    finding = Finding("config-removed", f"{where} deletes {path}", path, 1, fix)
    return Report("", FINDINGS, [finding], advice=[Advice("Restore it:", [fix])])
