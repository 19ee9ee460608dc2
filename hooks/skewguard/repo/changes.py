"""What a commit or a push changes. Only the hook's exception for unrelated work relies on it."""

from typing import NamedTuple

from skewguard.base.errors import CannotCheck
from skewguard.repo.git import SUBMODULE, SYMLINK, Repo

_RAW = ("-z", "--raw", "--no-renames", "--ignore-submodules=none")


class Change(NamedTuple):
    paths: list[str]
    links: list[str]  # those that are or were symlinks or submodules


def staged(repo: Repo) -> Change | None:
    command = ("diff-index", *_RAW, "--cached", "--ita-invisible-in-index")
    if change := _diff(repo, *command, "HEAD"):
        return change
    return None if repo.commit("HEAD") else _diff(repo, *command, repo.empty_tree)


def between(repo: Repo, old: str, new: str) -> Change | None:
    return _diff(repo, "diff-tree", *_RAW, "-r", old, new)


def since(repo: Repo, old: str) -> Change | None:
    """From a commit to the working tree."""
    tracked = _diff(repo, "diff", *_RAW, "--no-ext-diff", old) or Change([], [])
    untracked = repo.fields("ls-files", "-z", "--others", "--exclude-standard")
    return tracked._replace(paths=tracked.paths + untracked)


def unstaged(repo: Repo) -> list[str]:
    return repo.fields("ls-files", "-z", "--modified", "--others", "--exclude-standard")


def _diff(repo: Repo, *command: str) -> Change | None:
    """None for a change that is empty or unknown."""
    try:
        fields = repo.fields(*command, "--")
    except CannotCheck:
        return None
    paths = fields[1::2]
    links = [
        path
        for modes, path in zip(fields[::2], paths, strict=True)
        if {modes[1:7], modes[8:14]} & {SYMLINK, SUBMODULE}
    ]
    return Change(paths, links) if paths else None
