"""Refuses results that a `run` has set aside. Every commit asks, so this imports little."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern, may_overlap
from skewguard.config import results_path
from skewguard.repo import locks
from skewguard.repo.disk import read_file
from skewguard.repo.git import Repo

RECORD, LOCK = "record.json", "lock"  # in a journal's folder


def home(repo: Repo) -> str:
    return os.path.join(repo.git_dir, "skewguard-runs")


def journals(repo: Repo) -> list[str]:
    """The folders of the runs that live, and of those that were killed."""
    with suppress(FileNotFoundError):
        return [os.path.join(home(repo), name) for name in sorted(os.listdir(home(repo)))]
    return []


def record_in(folder: str) -> dict[str, Any] | None:
    """What a run last saved. None before its first step, and after its last."""
    import json

    path = os.path.join(folder, RECORD)
    if not os.path.exists(path):
        return None
    with suppress(ValueError):
        record = json.loads(read_file(path, path))
        if isinstance(record, dict) and record.keys() >= {"results", "aside", "copied"}:
            return record
    raise CannotCheck(
        "is damaged, or another version's; take any results from the shelf beside it, "
        "then remove its folder",
        path,
    )


def check(repo: Repo, patterns: Sequence[Pattern], cure: str = "wait until it ends") -> None:
    for folder, theirs in _taken(repo):
        if any(may_overlap(theirs, ours) for ours in patterns):
            raise _busy(folder, theirs.path, cure)


def check_untouched(repo: Repo, paths: Iterable[str]) -> None:
    for folder, theirs in _taken(repo):
        for path in paths:
            if theirs.matches(results_path(path)):
                raise _busy(folder, path, "wait until it ends")


def _taken(repo: Repo) -> Iterator[tuple[str, Pattern]]:
    for folder in journals(repo):
        if record := record_in(folder):
            yield from ((folder, Pattern(path)) for path in record["results"])


def _busy(folder: str, path: str, cure: str) -> CannotCheck:
    if locks.is_held(os.path.join(folder, LOCK)):
        return CannotCheck(
            f"a harness under `skewguard run` is writing these results; {cure}", path
        )
    problem = "a `skewguard run` was killed, and left these results set aside"
    return CannotCheck(f"{problem}; to put them back, run: skewguard gate", path)
