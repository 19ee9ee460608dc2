"""Snapshots whose content is in git's object store: the index, and a commit."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from skewguard.base.errors import CannotCheck
from skewguard.base.hashing import file_pin
from skewguard.repo.disk import read_file
from skewguard.repo.git import LINK_MODES, Repo
from skewguard.repo.snapshot import Link, Listing, Snapshot, pathspecs_for

_UNMERGED = ""
_MOST_LOOKED_UP = 30  # files that are worth looking for on disk
_LARGE, _HUGE = 1 << 20, 1 << 29  # a huge file on disk is most likely one that LFS holds


def parse_index(entries: Iterable[str]) -> Listing:
    """The entries of `ls-files --stage`."""
    files, links = {}, {}
    for entry in entries:
        fields, _, path = entry.partition("\t")
        mode, id_, stage = fields.split(" ")
        if mode in LINK_MODES:
            links[path] = Link(mode, id_)
        elif stage == "0":
            files[path] = id_
        else:
            files[path] = _UNMERGED
    return Listing(files, links)


def _parse_tree(entries: Iterable[str]) -> Listing:
    """The entries of `ls-tree -r`."""
    files, links = {}, {}
    for entry in entries:
        fields, _, path = entry.partition("\t")
        mode, _, id_ = fields.split(" ")
        if mode in LINK_MODES:
            links[path] = Link(mode, id_)
        else:
            files[path] = id_
    return Listing(files, links)


class Stored(Snapshot):
    is_as_committed = True

    def _read(self, paths: Sequence[str]) -> Iterable[bytes]:
        return self.repo.blobs(self._content_ids(paths), paths)

    def _content_ids(self, paths: Sequence[str]) -> list[str]:
        files = self.listing.files
        ids = [files[path] for path in paths]
        if _UNMERGED in ids:
            path = paths[ids.index(_UNMERGED)]
            raise CannotCheck("has a merge conflict; resolve it and stage it", path)
        return ids

    def _content_id(self, path: str, data: bytes) -> str:
        return self.listing.files[path]

    def _pins(self, paths: Sequence[str]) -> Iterable[str]:
        return map(file_pin, self._read(paths))

    def _submodule(self, repo: Repo, commit: str) -> Snapshot | None:
        return Commit.if_present(repo, commit)


class Commit(Stored):
    def __init__(self, repo: Repo, commit: str) -> None:
        super().__init__(repo)
        self.id = commit
        self.name = f"commit {commit[:10]}"

    @classmethod
    def if_present(cls, repo: Repo, commit: str) -> "Commit | None":
        if not repo.commit(commit):
            return None
        return cls(repo, commit)

    def _search(self, regex: str, paths: Sequence[str]) -> list[str]:
        found = self.repo.grep(regex, self.id, pathspecs_for(paths))
        return [name.partition(":")[2] for name in found]

    def _list(self) -> Listing:
        return _parse_tree(self.repo.fields("ls-tree", "-r", "-z", "--full-tree", self.id))


class Index(Stored):
    """The index that GIT_INDEX_FILE names, so what `commit -a` or `commit PATH` will commit."""

    name = "the index"

    def __init__(self, repo: Repo, pathspecs: Sequence[str] = ()) -> None:
        """With `pathspecs` it holds only what they match, which is quicker in a large repo."""
        super().__init__(repo)
        self._is_partial = bool(pathspecs)
        self._entries = repo.begin(
            "--no-literal-pathspecs", "ls-files", "-s", "-z", "--", *pathspecs
        )

    @cached_property
    def _output(self) -> str:
        return "\0" + self._entries("")

    @cached_property
    def unstaged(self) -> list[str]:
        """Listed once, since git walks the whole working tree for it."""
        return super().unstaged

    @property
    def has_links(self) -> bool:
        """Told without parsing its entries."""
        return any(f"\0{mode} " in self._output for mode in LINK_MODES)

    def _read(self, paths: Sequence[str]) -> Iterable[bytes]:
        if len(paths) > _MOST_LOOKED_UP:
            return super()._read(paths)
        on_disk = {path: data for path in paths if (data := self._if_large_and_clean(path))}
        stored = iter(super()._read([path for path in paths if path not in on_disk]))
        return (on_disk.get(path) or next(stored) for path in paths)

    def _if_large_and_clean(self, path: str) -> bytes | None:
        """Hashing a file takes a fraction of the time that inflating its blob does."""
        with suppress(OSError, CannotCheck):
            if _LARGE < os.path.getsize(self.repo.on_disk(path)) < _HUGE:
                data = read_file(self.repo.on_disk(path), path)
                if self.repo.blob_id(data) == self.listing.files[path]:
                    return data
        return None

    def _list(self) -> Listing:
        output = self._output
        listing = parse_index(output.split("\0")[1:-1])
        if self.repo.empty_blob in output:
            for path in self._only_intended(listing):
                del listing.files[path]
        return listing

    def _search(self, regex: str, paths: Sequence[str]) -> list[str]:
        return self.repo.grep(regex, "--cached", pathspecs_for(paths))

    def _starts(self, paths: Sequence[str], size: int) -> Iterator[bytes]:
        # A search reaches past the pathspecs, which are there only to keep the listing short.
        if self._is_partial and paths:
            return Index(self.repo)._starts(paths, size)
        return super()._starts(paths, size)

    def _only_intended(self, listing: Listing) -> set[str]:
        """`git add -N` lists an empty file, which a commit leaves out."""
        empty = [path for path, blob in listing.files.items() if blob == self.repo.empty_blob]
        options = ["--cached", "-z", "--name-only", "--ita-invisible-in-index"]
        command = ["diff-index", *options, self.repo.empty_tree, "--"]
        if len(empty) < 100:  # more might not fit a command line
            command += empty
        return set(empty).difference(self.repo.fields(*command))


def conflict_stages(repo: Repo, path: str) -> dict[int, bytes]:
    """The base (1), our (2) and their (3) version of a file, where it has a conflict."""
    entries = [entry.split()[1:3] for entry in repo.fields("ls-files", "-uz", "--", path)]
    blobs = repo.blobs([blob for blob, _ in entries], [path] * len(entries))
    return {int(stage): data for (_, stage), data in zip(entries, blobs, strict=True)}
