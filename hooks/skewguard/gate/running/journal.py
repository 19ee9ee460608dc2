"""What a `run` has done so far, kept in the git directory so that another can finish it."""

import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from typing import Any, NamedTuple

from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern, any_match, may_overlap
from skewguard.config import results_path
from skewguard.repo import locks
from skewguard.repo.disk import read_file, write_file
from skewguard.repo.git import Repo

_FOLDER = "skewguard-runs"


class Record(NamedTuple):
    """It is saved before each step that it describes. It holds only what JSON does."""

    folder: str  # of the config
    suite: str
    subject: str | None
    results: list[str]  # where the harness writes
    gated: list[str]  # where the gate reads
    corpus_hash: str
    oracle_hash: str
    setting: dict[str, dict[str, str]]
    top_up: list[str] | None  # the ids that a top-up asks for
    aside: list[str]  # files that are moved to the shelf
    copied: list[str]  # files that stay, with a copy on the shelf
    emptied: list[str]  # of those, the ones that lose their old verdicts
    carried_over: dict[str, list[str]]  # and the rows that keep an earlier run's
    stamps: dict[str, list[Any]] | None = None  # as the harness found the files
    ending: list[Any] | None = None
    placed: dict[str, str] | None = None  # the final name of each file that the harness wrote

    @property
    def patterns(self) -> list[Pattern]:
        return list(map(Pattern, self.results))


class Journal:
    def __init__(self, repo: Repo, name: str) -> None:
        self.repo = repo
        self.name = name
        self.folder = os.path.join(repo.git_dir, _FOLDER, name)
        self.lock_path = os.path.join(self.folder, "lock")  # the harness inherits it
        self.record_path = os.path.join(self.folder, "record.json")
        self.shelf = os.path.join(self.folder, "shelf")

    @cached_property
    def record(self) -> Record:
        import json

        try:
            return Record(**json.loads(read_file(self.record_path, self.record_path)))
        except (TypeError, ValueError):
            raise CannotCheck(
                "is damaged, or another version's; take any results from the shelf beside it, "
                "then remove its folder",
                self.record_path,
            ) from None

    def save(self, record: Record) -> None:
        import json

        write_file(self.record_path, self.record_path, json.dumps(record._asdict()).encode())
        self.record = record

    def on_shelf(self, path: str) -> str:
        return _beneath(self.shelf, path)

    def pending(self, path: str) -> str:
        """Where a new run manifest waits until its results file has its final name."""
        return _beneath(os.path.join(self.folder, "pending"), path)


def _beneath(folder: str, path: str) -> str:
    """Results may lie outside the repository."""
    return os.path.join(folder, *(part.replace("..", "__") for part in path.split("/")))


def all_in(repo: Repo) -> list[Journal]:
    """Those of runs that live, and of runs that were killed."""
    with suppress(FileNotFoundError):
        names = sorted(os.listdir(os.path.join(repo.git_dir, _FOLDER)))
        return [Journal(repo, name) for name in names]
    return []


def exclusively(repo: Repo) -> AbstractContextManager[None]:
    """For starting a run, or finishing a killed one."""
    return locks.held(os.path.join(repo.git_dir, f"{_FOLDER}.lock"))


def _recorded(repo: Repo) -> list[Journal]:
    return [journal for journal in all_in(repo) if os.path.exists(journal.record_path)]


def check_none_on(repo: Repo, patterns: Sequence[Pattern], cure: str | None = None) -> None:
    for journal in _recorded(repo):
        for theirs in journal.record.patterns:
            if any(may_overlap(theirs, ours) for ours in patterns):
                raise _busy(journal, theirs.path, cure)


def check_untouched(repo: Repo, paths: Iterable[str]) -> None:
    for journal in _recorded(repo):
        patterns = journal.record.patterns
        for path in paths:
            if any_match(patterns, results_path(path)):
                raise _busy(journal, path, None)


def _busy(journal: Journal, path: str, cure: str | None) -> CannotCheck:
    if locks.is_held(journal.lock_path):
        problem = "a harness under `skewguard run` is writing these results"
        return CannotCheck(f"{problem}; {cure or 'wait until it ends'}", path)
    problem = "a `skewguard run` was killed, and left these results set aside"
    return CannotCheck(f"{problem}; to put them back, run: skewguard gate", path)
