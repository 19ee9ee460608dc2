"""Snapshots whose content is in git's object store: the index, and a commit."""

from collections.abc import Iterable, Sequence

from skewguard.base.errors import CannotCheck
from skewguard.base.hashing import file_pin
from skewguard.repo.git import SUBMODULE, SYMLINK, Repo
from skewguard.repo.snapshot import Listing, Snapshot

_UNMERGED = ""


def parse_listing(output: str, mode_start: int, id_offset: int, id_end: int) -> Listing:
    """Entries of `ls-files -s` or `ls-tree`, whose fields before the tab have a fixed width.

    The id starts `id_offset` after the mode, and ends `id_end` from the tab.
    """
    entries = output.split("\0")[:-1]
    links = {}
    if "0000 " in output:  # as both modes of a link end
        plain = []
        for entry in entries:
            if entry.startswith((SYMLINK, SUBMODULE), mode_start):
                fields, _, path = entry[mode_start:].partition("\t")
                links[path] = (fields[:6], max(fields.split(), key=len))
            else:
                plain.append(entry)
        entries = plain
    tab = entries[0].index("\t") if entries else 0
    path_at, id_at = slice(tab + 1, None), slice(mode_start + id_offset, tab + id_end)
    files = {entry[path_at]: entry[id_at] for entry in entries}
    if id_end:  # an index entry, whose stage stands before the tab
        files.update((entry[path_at], _UNMERGED) for entry in entries if entry[tab - 1] != "0")
    return Listing(files, links)


class Stored(Snapshot):
    is_as_committed = True

    def _read(self, paths: Sequence[str]) -> Iterable[bytes]:
        return self.repo.blobs(self._content_ids(paths), paths)

    def _content_ids(self, paths: Sequence[str]) -> list[str]:
        ids = list(map(self.listing.files.__getitem__, paths))
        if _UNMERGED in ids:
            path = paths[ids.index(_UNMERGED)]
            raise CannotCheck("has a merge conflict; resolve it and stage it", path)
        return ids

    def _content_id(self, path: str, data: bytes) -> str:
        return self.listing.files[path]

    def _pins(self, paths: Sequence[str]) -> Iterable[str]:
        return map(file_pin, self._read(paths))

    def _submodule(self, repo: Repo, commit: str) -> Snapshot | None:
        return Commit(repo, commit) if repo.commit(commit) else None


class Commit(Stored):
    def __init__(self, repo: Repo, commit: str) -> None:
        super().__init__(repo)
        self.id = commit
        self.name = f"commit {commit[:10]}"

    def _list(self) -> Listing:
        output = self.repo.run("ls-tree", "-r", "-z", "--full-tree", self.id)
        return parse_listing(output, 0, len("100644 blob "), 0)


class Index(Stored):
    """The index that GIT_INDEX_FILE names, so what `commit -a` or `commit PATH` will commit."""

    name = "the index"

    def __init__(self, repo: Repo) -> None:
        super().__init__(repo)
        self._entries = repo.begin("ls-files", "-s", "-z")

    def _list(self) -> Listing:
        output = self._entries("")
        listing = parse_listing(output, 0, len("100644 "), -len(" 0"))
        empty_blob, empty_tree = self.repo.empty_blob, self.repo.empty_tree
        if empty_blob in output:
            # `git add -N` lists an empty file, which a commit leaves out.
            empty = [path for path, blob in listing.files.items() if blob == empty_blob]
            options = ("--cached", "-z", "--name-only", "--ita-invisible-in-index", empty_tree)
            added = self.repo.fields(
                "diff-index", *options, "--", *(empty if len(empty) < 100 else ())
            )
            for path in set(empty).difference(added):
                del listing.files[path]
        return listing


def conflict_stages(repo: Repo, path: str) -> dict[int, bytes]:
    """The base (1), our (2) and their (3) version of a file, where it has a conflict."""
    entries = [entry.split()[1:3] for entry in repo.fields("ls-files", "-uz", "--", path)]
    blobs = repo.blobs([blob for blob, _ in entries], [path] * len(entries))
    return {int(stage): data for (_, stage), data in zip(entries, blobs, strict=True)}
