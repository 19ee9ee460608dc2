"""The interface to a set of files, with symlinks and submodules followed as it records them."""

import io
import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import BinaryIO, NamedTuple, TypeVar

from skewguard.base.errors import CannotCheck
from skewguard.base.hashing import LFS_POINTER
from skewguard.base.patterns import Pattern, any_match, exactly, is_outside, join
from skewguard.base.wording import shell_word
from skewguard.repo.git import SYMLINK, Repo

Value = TypeVar("Value")

_MOST_PATHSPECS = 100


class Link(NamedTuple):
    """A symlink or a submodule."""

    mode: str
    id: str  # of its blob or its commit, where git knows one


class Listing(NamedTuple):
    files: dict[str, str]  # path to blob id, where git knows one
    links: dict[str, Link]


class _Source(NamedTuple):
    """Where a file really is."""

    snapshot: "Snapshot"
    path: str


def _pathspecs(paths: Sequence[str]) -> list[str]:
    """Few enough for a command line: the files, or else the top folders that hold them."""
    for names in (paths, {path.partition("/")[0] for path in paths}):
        if len(names) <= _MOST_PATHSPECS:
            return [f":(literal){name}" for name in names]
    return ["."]


class Snapshot(ABC):
    name: str  # as output calls it
    is_as_committed: bool  # its bytes need no conversion

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._followed: set[str] = set()
        self._aliases: dict[str, _Source] = {}  # the files behind links
        self._paths: list[str] | None = None

    @abstractmethod
    def _list(self) -> Listing: ...

    @abstractmethod
    def _read(self, paths: Sequence[str]) -> Iterable[bytes]: ...

    @abstractmethod
    def _content_ids(self, paths: Sequence[str]) -> Iterable[str]: ...

    @abstractmethod
    def _content_id(self, path: str, data: bytes) -> str: ...

    @abstractmethod
    def _pins(self, paths: Sequence[str]) -> Iterable[str]: ...

    @abstractmethod
    def _search(self, regex: str, pathspecs: Sequence[str]) -> list[str]: ...

    def _link_text(self, link: str) -> str:
        """As git stores it."""
        (text,) = self.repo.blobs([self.listing.links[link].id], [link])
        return os.fsdecode(text)

    @abstractmethod
    def _submodule(self, repo: Repo, commit: str) -> "Snapshot | None": ...

    @cached_property
    def listing(self) -> Listing:
        return self._list()

    @property
    def paths(self) -> list[str]:
        """Every file, sorted, with those behind the links that were followed so far."""
        if self._paths is None:
            self._paths = sorted([*self.listing.files, *self._aliases])
        return self._paths

    def select(self, pattern: Pattern, exclude: Sequence[Pattern] = ()) -> list[str]:
        for link in self.listing.links:
            if pattern.may_reach(link) and not any_match(exclude, link):
                self._follow(link)
        return pattern.among(self.paths, exclude)

    def has(self, path: str) -> bool:
        return path in self.listing.files or path in self.select(exactly(path))

    def read(self, path: str) -> bytes:
        (data,) = self.read_all([path])
        return data

    def open(self, path: str) -> BinaryIO:
        return io.BytesIO(self.read(path))

    def read_all(self, paths: Sequence[str]) -> Iterator[bytes]:
        return self._at_source(paths, lambda source, real: source._read(real))

    def behind_pointer(self, path: str, data: bytes) -> bytes:
        """`data`, which was read from `path`, or what it stands for if it is an LFS pointer."""
        if not data.startswith(LFS_POINTER):
            return data
        from skewguard.repo import lfs

        source, real = self._source(path)
        return lfs.content(source.repo, data, real)

    def contents(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """Each path with its content, for a parser."""
        for path, data in zip(paths, self.read_all(paths), strict=True):
            yield path, self.behind_pointer(path, data)

    def content_ids(self, paths: Sequence[str]) -> list[str]:
        """Equal ids mean equal bytes."""
        return list(self._at_source(paths, lambda source, real: source._content_ids(real)))

    def content_id(self, path: str, data: bytes) -> str:
        """The id of `data`, which was read from `path`."""
        source, real = self._source(path)
        return source._content_id(real, data)

    def pins(self, paths: Sequence[str]) -> list[str]:
        """The SHA-256 of each file as it is, or would be, committed."""
        return list(self._at_source(paths, lambda source, real: source._pins(real)))

    def search(self, regex: str, paths: Sequence[str]) -> list[str]:
        """The text files among `paths` in which a line matches this POSIX regex, in any case."""
        if not paths:
            return []
        found = set(self._search(regex, _pathspecs(paths)))
        return [path for path in paths if path in found]

    def link_targets(self, patterns: Iterable[Pattern]) -> list[Pattern]:
        """All that the patterns reach through symlinks."""
        symlinks = {path for path, link in self.listing.links.items() if link.mode == SYMLINK}
        pending, targets = list(patterns), []
        while pending and symlinks:
            reached = set(filter(pending.pop().may_reach, symlinks))
            symlinks -= reached
            found = [exactly(self._target(link)) for link in reached]
            targets += found
            pending += found
        return targets

    def _at_source(
        self, paths: Sequence[str], ask: Callable[["Snapshot", Sequence[str]], Iterable[Value]]
    ) -> Iterator[Value]:
        if not self._aliases:
            yield from ask(self, paths)
            return
        for source, group in groupby(map(self._source, paths), key=lambda file: file.snapshot):
            yield from ask(source, [file.path for file in group])

    def _source(self, path: str) -> _Source:
        return self._aliases.get(path) or _Source(self, path)

    def _target(self, symlink: str) -> str:
        return join(posixpath.dirname(symlink), self._link_text(symlink))

    def _follow(self, link: str) -> None:
        if link in self._followed:
            return
        self._followed.add(link)  # first, so that a cycle ends
        if self.listing.links[link].mode == SYMLINK:
            source, target = self, self._target(link)
        else:
            source, target = self._enter(link), ""
        found = []
        if not is_outside(target):
            found = source.select(exactly(target))
        if not found:
            self._followed.remove(link)
            raise CannotCheck(
                f"links to {target or 'nothing'}, which is not in {self.name}; "
                "commit what it links to, or exclude it",
                link,
            )
        for path in found:
            alias = f"{link}{path[len(target) :]}" if target else f"{link}/{path}"
            self._aliases[alias] = source._source(path)
        self._paths = None

    def _enter(self, link: str) -> "Snapshot":
        checkout, stored = self.repo.on_disk(link), f"{self.repo.git_dir}/modules/{link}"
        for folder, marker in ((checkout, ".git"), (stored, "HEAD")):
            if os.path.exists(os.path.join(folder, marker)):
                snapshot = self._submodule(Repo.apart(folder), self.listing.links[link].id)
                if snapshot:
                    return snapshot
        self._followed.remove(link)
        raise CannotCheck(
            "this submodule's content is absent; "
            f"fetch it with: git submodule update --init -- {shell_word(link)}",
            link,
        )
