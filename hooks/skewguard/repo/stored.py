"""Snapshots whose content is in git's object store: the index, and a commit."""

import os
from collections.abc import Iterable, Sequence

from skewguard.errors import CannotCheck
from skewguard.hashing import file_pin
from skewguard.repo.git import SUBMODULE, SYMLINK, Repo
from skewguard.repo.snapshot import Listing, Snapshot

_EMPTY_BLOB = {
    "sha1": "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "sha256": "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
}
_UNMERGED = ""


def parse_listing(output: str, id_start: int, id_end: int) -> Listing:
    """Entries of `ls-files -s` or `ls-tree`, whose fields before the tab have a fixed width."""
    entries = output.split("\0")[:-1]
    links = {}
    if any(f"{mode} " in output for mode in (SYMLINK, SUBMODULE)):
        for entry in entries:
            if entry.startswith((SYMLINK, SUBMODULE)):
                fields, _, path = entry.partition("\t")
                links[path] = (entry[:6], max(fields.split(), key=len))
        entries = [entry for entry in entries if not entry.startswith((SYMLINK, SUBMODULE))]
    tab = entries[0].index("\t") if entries else 0
    path_start, id_end = tab + 1, tab + id_end
    return Listing({entry[path_start:]: entry[id_start:id_end] for entry in entries}, links)


class Stored(Snapshot):
    def _read(self, paths: Sequence[str]) -> Iterable[bytes]:
        return self.repo.blobs(self._content_ids(paths), paths)

    def _content_ids(self, paths: Sequence[str]) -> list[str]:
        ids = list(map(self.listing.files.__getitem__, paths))
        if _UNMERGED in ids:
            path = paths[ids.index(_UNMERGED)]
            raise CannotCheck("has a merge conflict; resolve it and stage it", path)
        return ids

    def _pins(self, paths: Sequence[str]) -> Iterable[str]:
        return map(file_pin, self._read(paths))

    def _link_text(self, link: str) -> str:
        (text,) = self.repo.blobs([self.listing.links[link][1]], [link])
        return os.fsdecode(text)

    def _submodule(self, repo: Repo, commit: str) -> Snapshot | None:
        return Commit(repo, commit) if repo.commit(commit) else None


class Commit(Stored):
    def __init__(self, repo: Repo, commit: str) -> None:
        super().__init__(repo)
        self.id = commit
        self.name = f"commit {commit[:10]}"

    def _list(self) -> Listing:
        output = self.repo.run("ls-tree", "-r", "-z", "--full-tree", self.id)
        return parse_listing(output, len("100644 blob "), 0)


class Index(Stored):
    """The index that GIT_INDEX_FILE names, so what `commit -a` or `commit PATH` will commit."""

    name = "the index"

    def _list(self) -> Listing:
        output = self.repo.run("ls-files", "-s", "-z")
        listing = parse_listing(output, len("100644 "), -len(" 0"))
        if output.count(" 0\t") != output.count("\t"):
            for entry in self.repo.fields("ls-files", "-u", "-z"):
                listing.files[entry.partition("\t")[2]] = _UNMERGED
        empty = _EMPTY_BLOB[self.repo.object_format]
        if empty in output:
            # `git add -N` lists an empty file, which a commit leaves out.
            for path in self._added("--ita-visible-in-index") - self._added(
                "--ita-invisible-in-index"
            ):
                if listing.files.get(path) == empty:
                    del listing.files[path]
        return listing

    def _added(self, visibility: str) -> set[str]:
        base = self.repo.commit("HEAD") or self.repo.run("hash-object", "-t", "tree", "--stdin")
        options = ("--cached", "-z", "--name-only", "--diff-filter=AM", visibility)
        return set(self.repo.fields("diff-index", *options, base.strip(), "--"))

    def conflict_stages(self, path: str) -> dict[int, bytes]:
        """The base (1), our (2) and their (3) version of a file, where it has a conflict."""
        entries = [entry.split()[1:3] for entry in self.repo.fields("ls-files", "-uz", "--", path)]
        blobs = self.repo.blobs([blob for blob, _ in entries], [path] * len(entries))
        return {int(stage): data for (_, stage), data in zip(entries, blobs, strict=True)}
