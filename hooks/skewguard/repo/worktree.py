"""The working tree: tracked files as they are on disk, and untracked ones that are not ignored."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from skewguard.base import hashing, parallel
from skewguard.base.errors import CannotCheck
from skewguard.repo.disk import chunks, read_file
from skewguard.repo.git import SUBMODULE, SYMLINK, Git, Repo
from skewguard.repo.snapshot import MOST_PATHSPECS, Link, Listing, Snapshot, pathspecs_for
from skewguard.repo.stored import Commit, parse_index

_LARGEST_SCRIPT = 1 << 20


class Worktree(Snapshot):
    name = "the working tree"
    is_as_committed = False

    def __init__(self, repo: Repo) -> None:
        if not repo.has_work_tree:
            raise CannotCheck("this needs a working tree; to check a commit, pass --rev")
        super().__init__(repo)
        self._root = os.path.join(repo.folder, "")
        self._sparse: set[str] = set()  # tracked, and left off the disk on purpose
        self._begun: list[Callable[[str], str]] = []

    def begin_listing(self) -> None:
        # The first two ask the disk about every file, so they run side by side.
        kinds = (["--deleted"], ["--others", "--exclude-standard"], ["-t", "--stage"])
        self._begun = self._begun or [self.repo.begin("ls-files", "-z", *kind) for kind in kinds]

    def _list(self) -> Listing:
        self.begin_listing()
        (deleted, untracked, tracked), self._begun = self._begun, []
        tagged = tracked("").split("\0")[:-1]
        files, links = parse_index(entry[len("H ") :] for entry in tagged)
        skipped = [entry.partition("\t")[2] for entry in tagged if entry.startswith("S ")]
        self._sparse = {path for path in skipped if not os.path.lexists(self._root + path)}
        for path in deleted("").split("\0"):
            files.pop(path, None)
            links.pop(path, None)
        for path in untracked("").split("\0")[:-1]:
            if path.endswith("/"):
                links[path[:-1]] = Link(SUBMODULE, "")
            elif os.path.islink(self._root + path):
                links[path] = Link(SYMLINK, "")
            else:
                files[path] = ""
        return Listing(files, links)

    def _read(self, paths: Sequence[str]) -> Iterator[bytes]:
        sparse = [path for path in paths if path in self._sparse]
        blobs = self.repo.blobs([self.listing.files[path] for path in sparse], sparse)
        for path in paths:
            if path in self._sparse:
                yield next(blobs)
            else:
                yield read_file(self._root + path, path)

    def _content_ids(self, paths: Sequence[str]) -> Iterable[str]:
        def ids(share: Sequence[str]) -> list[str]:
            return list(map(self.repo.blob_id, self._read(share)))

        return parallel.map_shares(ids, paths, least=1000)

    def _content_id(self, path: str, data: bytes) -> str:
        return self.repo.blob_id(data)

    def _pins(self, paths: Sequence[str]) -> Iterable[str]:
        pins = self._pins_in_lfs(paths)
        pins |= self._pins_if_as_staged([path for path in paths if path not in pins])
        if differing := [path for path in paths if path not in pins]:
            pins.update(zip(differing, self._pins_once_staged(differing), strict=True))
        return [pins[path] for path in paths]

    def _pins_in_lfs(self, paths: Sequence[str]) -> dict[str, str]:
        filters = self.repo.attribute("filter", paths)
        in_lfs = {path for path in paths if filters[path] == "lfs"} - self._sparse
        return {path: self._lfs_pin(path) for path in in_lfs}

    def _pins_if_as_staged(self, paths: Sequence[str]) -> dict[str, str]:
        """Of the files whose bytes are those in the index, and so need no conversion."""
        return {
            path: hashing.file_pin(data)
            for path, data in zip(paths, self._read(paths), strict=True)
            if self.repo.blob_id(data) == self.listing.files[path]
        }

    def _lfs_pin(self, path: str) -> str:
        with open(self._root + path, "rb") as file:
            if os.fstat(file.fileno()).st_size < 1024:  # may be the pointer
                return hashing.file_pin(file.read())
            return hashing.sha256(chunks(file))

    def _pins_once_staged(self, paths: Sequence[str]) -> list[str]:
        """Let git convert line ends and apply filters, in an index and a store that we discard."""
        import tempfile

        with tempfile.TemporaryDirectory() as scratch:
            env = {
                **(self.repo.env or os.environ),
                "GIT_INDEX_FILE": os.path.join(scratch, "index"),
                "GIT_OBJECT_DIRECTORY": scratch,
                "GIT_ALTERNATE_OBJECT_DIRECTORIES": os.path.join(self.repo.common_dir, "objects"),
            }
            git, known = Git(self.repo.folder, env), self.listing.files
            update = ("update-index", "--no-split-index", "-z")
            # Git leaves CRLF alone in a file that was committed with it, so it must see that blob.
            tracked = "".join(f"100644 {known[path]}\t{path}\0" for path in paths if known[path])
            git.run(*update, "--index-info", stdin=tracked)
            git.run(*update, "--add", "--stdin", stdin="\0".join(paths))
            staged = parse_index(git.fields("ls-files", "-s", "-z")).files
            return list(map(hashing.file_pin, git.blobs([staged[path] for path in paths], paths)))

    def search(self, regex: str, paths: Sequence[str]) -> list[str]:
        """Also any file that an attribute puts in another encoding, which git cannot search."""
        found = set(super().search(regex, paths))
        return [p for p in paths if p in found or self._attribute(p, "working-tree-encoding")]

    def _attribute(self, path: str, name: str) -> str | None:
        return self._attributes.get((path, name))

    @cached_property
    def _attributes(self) -> dict[tuple[str, str], str]:
        return self.repo.attributes(list(self.listing.files))

    def _search(self, regex: str, paths: Sequence[str]) -> list[str]:
        # Git would load all of a model's weights, so of the files in LFS it gets the small ones.
        small = [p for p in paths if self._attribute(p, "filter") == "lfs" and self._is_small(p)]
        found = self._grep(regex, [*pathspecs_for(paths), ":(exclude,attr:filter=lfs)"])
        for start in range(0, len(small), MOST_PATHSPECS):
            found += self._grep(regex, pathspecs_for(small[start : start + MOST_PATHSPECS]))
        if self._sparse:
            found += self.repo.grep(regex, "--cached", pathspecs_for(paths))
        return found

    def _grep(self, regex: str, pathspecs: Sequence[str]) -> list[str]:
        # With --untracked alone, it passes over tracked files that an ignore rule matches.
        found = self.repo.grep(regex, "--no-untracked", pathspecs)
        if not all(self.listing.files.values()):
            found += self.repo.grep(regex, "--untracked", pathspecs)
        return found

    def _starts(self, paths: Sequence[str], size: int) -> Iterator[bytes]:
        """A model's weights may be too large to read whole."""
        for path in paths:
            if path in self._sparse or self._is_small(path):
                yield self.read(path)[:size]
            else:
                with open(self._root + path, "rb") as file:
                    yield file.read(size)

    def _is_small(self, path: str) -> bool:
        on_disk = self._root + path
        return os.path.isfile(on_disk) and os.path.getsize(on_disk) <= _LARGEST_SCRIPT

    def _link_text(self, link: str) -> str:
        if os.path.islink(self._root + link):
            return os.readlink(self._root + link)
        if link in self._sparse:
            return super()._link_text(link)
        return os.fsdecode(read_file(self._root + link, link))  # core.symlinks is off

    def _submodule(self, repo: Repo, commit: str) -> Snapshot | None:
        if repo.has_work_tree:
            return Worktree(repo)
        return Commit.if_present(repo, commit)
