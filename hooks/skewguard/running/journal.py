"""A run's plan and progress, kept in the git directory with the results that it has set aside.

It is saved before each step that it describes, and each step can be done again after a kill.
"""

import filecmp
import json
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from skewguard.base import hashing
from skewguard.base.patterns import Pattern
from skewguard.repo.disk import copy_file, move_file, write_file
from skewguard.repo.git import Repo
from skewguard.repo.stored import Commit
from skewguard.results import files, in_use, run_manifest
from skewguard.results.failures import Record
from skewguard.results.run_manifest import Setting

Stamps = dict[str, list[Any]]  # of each file, and then of each name that its run manifest may have

_KEPT = "skewguard-replaced"


class Journal:
    # The plan:
    worktree: str = "."
    folder: str  # of the config
    suite: str
    subject: str | None
    results: list[str]  # where the harness writes
    gated: list[str]  # where the gate reads
    corpus_hash: str
    oracle_hash: str
    setting: Setting
    command: Sequence[str] | None = None  # as a run manifest records it
    number: int = 0
    scenarios: int = 0
    adds: bool = False
    top_up: list[str] | None = None  # the ids that lack a result, in all shards
    shard: Sequence[int] | None = None  # its number, from 1, and how many there are
    aside: Sequence[str] = ()  # files that are moved out of the harness's sight
    copied: Sequence[str] = ()  # files that stay, of which a copy is kept
    written_back: Sequence[str] = ()  # of those, the ones that are corpus too
    emptied: Sequence[str] = ()  # and of those, the ones that lose their old verdicts
    carried_over: Mapping[str, list[str]] = {}  # and the rows that keep an earlier run's
    failures: Sequence[Record] = ()  # that it may have to take over
    replaced: Sequence[Record] = ()  # the counts of each subject's attempts that it may replace
    # The progress:
    inputs: Mapping[str, list[int]] = {}  # the stamps of the files that its results depend on
    stamps: Stamps | None = None  # as the harness found the files
    ending: Sequence[Any] | None = None  # its exit status, and why that means unfinished
    restored: Sequence[str] = ()  # files into which git put old results meanwhile
    unbound: Sequence[str] = ()  # files that it wrote, and that are of no known corpus
    placed: Mapping[str, str] | None = None  # the final name of each file that it wrote

    def __init__(self, repo: Repo, home: str, **record: Any) -> None:
        self.repo = repo
        self.home = home  # its own folder
        vars(self).update(record)

    @property
    def is_whole(self) -> bool:
        return self.top_up is None and not self.adds

    @property
    def replaces(self) -> bool:
        """Whether its files take the place of any that have their names."""
        return self.is_whole and not self.shard

    def asked(self, ids: Iterable[str]) -> list[str]:
        """Its own part of the corpus's ids. A hash decides, so that no shard needs another."""
        wanted = ids if self.top_up is None else self.top_up
        if not self.shard:
            return list(wanted)
        number, among = self.shard
        return [id_ for id_ in wanted if int(hashing.digest(id_)[:12], 16) % among == number - 1]

    @property
    def id(self) -> str:
        return self.home.rpartition("-")[2]

    def save(self, **progress: Any) -> None:
        record = {key: getattr(self, key) for key in Journal.__annotations__} | progress
        path = self.path_of(in_use.RECORD)
        write_file(path, path, json.dumps(record).encode())
        vars(self).update(progress)

    def path_of(self, *names: str) -> str:
        """A path in its folder. Results may lie outside the repository."""
        parts = (part.replace("..", "__") for name in names for part in name.split("/"))
        return os.path.join(self.home, *parts)

    def saved(self, path: str = "") -> str:
        """Where a file lies while it is set aside."""
        return self.path_of("shelf", path)

    def set_aside(self) -> None:
        on_disk = self.repo.on_disk
        for paths, transfer in ((self.aside, move_file), (self.copied, copy_file)):
            for name in (name for path in paths for name in with_manifest(path)):
                if os.path.lexists(on_disk(name)):
                    transfer(on_disk(name), self.saved(name))

    def take_stamps(self) -> Stamps:
        """These tell a rewrite with the same bytes from no write, which content cannot."""
        paths = files.all_matching(files.Disk(self.repo), map(Pattern, self.results))
        return {
            path: [_stamp(self.repo.on_disk(name)) for name in with_manifest(path)]
            for path in paths
        }

    def written(self) -> list[str]:
        """The files that the harness wrote. One that came with a run manifest was restored."""
        if self.stamps is None:
            return []
        found = []
        for path, (own, *manifests) in self.take_stamps().items():
            was, *had = self.stamps.get(path, [None] * (1 + len(manifests)))
            if own != was and self._is_new(path, came_alone=manifests == had):
                found.append(path)
        return found

    def _is_new(self, path: str, came_alone: bool) -> bool:
        if not self.ending:  # after a kill, the old bytes are likelier git's work
            return came_alone and not self._is_as_saved(path)
        present = [
            name for name in run_manifest.names(path) if os.path.exists(self.repo.on_disk(name))
        ]
        return came_alone or (all(map(self._is_as_saved, present)) and not self._is_as_saved(path))

    def put_back(self) -> None:
        """It overwrites nothing, and never parts a file from its run manifest."""
        on_disk, new = self.repo.on_disk, (self.placed or {}).values()
        for path in (*self.aside, *(() if new else self.copied)):
            if os.path.lexists(on_disk(path)) and (path in new or not self._is_as_saved(path)):
                continue
            for name in reversed(
                with_manifest(path)
            ):  # the file last, as the sign that all is back
                if os.path.lexists(self.saved(name)) and not os.path.lexists(on_disk(name)):
                    move_file(self.saved(name), on_disk(name))

    def _is_as_saved(self, name: str) -> bool:
        pair = self.saved(name), self.repo.on_disk(name)
        return all(map(os.path.isfile, pair)) and filecmp.cmp(*pair, shallow=False)

    def close(self) -> str | None:
        """Ends the journal, and says where it keeps any replaced files that git lacks."""
        if self.worktree == in_use.worktree(self.repo):
            self._drop_what_is_elsewhere()
        kept = None
        if any(names for _, _, names in os.walk(self.saved())):
            kept = os.path.join(self.repo.common_dir, _KEPT, os.path.basename(self.home))
            move_file(self.saved(), kept)
        os.unlink(self.path_of(in_use.RECORD))  # first, so that what a kill leaves holds nothing up
        shutil.rmtree(self.home, ignore_errors=True)
        return kept and kept.removeprefix(os.path.join(self.repo.folder, ""))

    def _drop_what_is_elsewhere(self) -> None:
        def still_saved(names: Iterable[str]) -> list[str]:
            return [name for name in names if os.path.lexists(self.saved(name))]

        def is_committed(name: str) -> bool:
            blob = ("hash-object", "--no-filters", self.saved(name))
            return name in committed and committed[name] == self.repo.attempt(*blob)

        left = still_saved([*self.aside, *self.copied])
        head = left and self.repo.commit("HEAD")
        committed = Commit(self.repo, head).listing.files if head else {}
        for path in left:
            names = still_saved(with_manifest(path))
            if all(self._is_as_saved(name) or is_committed(name) for name in names):
                for name in reversed(names):
                    os.unlink(self.saved(name))


def with_manifest(path: str) -> tuple[str, ...]:
    return (path, *run_manifest.names(path))


def _stamp(on_disk: str) -> list[int] | None:
    try:
        stat = os.stat(on_disk)
    except FileNotFoundError:
        return None
    return [stat.st_mtime_ns, stat.st_ino, stat.st_size]
