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
from skewguard.base.patterns import Pattern, any_match, exactly, folders_upward, is_outside, join
from skewguard.base.wording import shell_word
from skewguard.repo.git import SYMLINK, Repo

Value = TypeVar("Value")

MOST_PATHSPECS = 100
_SNIFFED = 8000  # bytes in which git, too, takes a NUL for the sign of a binary file


class Link(NamedTuple):
    """A symlink or a submodule."""

    mode: str
    id: str  # of its blob or its commit, where git knows one


class Listing(NamedTuple):
    files: dict[str, str]  # path to blob id, where git knows one
    links: dict[str, Link]


# Where a file really is. A named tuple would compile this annotation, which slows every start.
_Source = tuple["Snapshot", str]


def pathspecs_for(paths: Sequence[str]) -> list[str]:
    """Few enough for a command line: the files, or else the top folders that hold them."""
    for names in (paths, {path.partition("/")[0] for path in paths}):
        if len(names) <= MOST_PATHSPECS:
            return [f":(literal){name}" for name in names]
    return ["."]


class Snapshot(ABC):
    name: str  # as output calls it
    is_as_committed: bool  # its bytes need no conversion

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._followed: dict[str, list[str]] = {}
        self._aliases: dict[str, _Source] = {}  # the files behind links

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
    def _search(self, regex: str, paths: Sequence[str]) -> list[str]:
        """The files that match, binary or not. It may name more than `paths`."""

    @property
    def unstaged(self) -> list[str]:
        """The paths that the disk has otherwise than the index, now: a command may write there."""
        return self.repo.fields("ls-files", "-z", "--modified", "--others", "--exclude-standard")

    def _link_text(self, link: str) -> str:
        return self._stored_link_texts[link]

    @cached_property
    def _stored_link_texts(self) -> dict[str, str]:
        links = {
            path: link.id
            for path, link in self.listing.links.items()
            if link.mode == SYMLINK and link.id
        }
        texts = self.repo.blobs(list(links.values()), list(links))
        return dict(zip(links, map(os.fsdecode, texts), strict=True))

    @cached_property
    def own_paths(self) -> list[str]:
        """Every file, sorted, without those behind links."""
        return sorted(self.listing.files)

    @cached_property
    def _links(self) -> list[str]:
        return sorted(self.listing.links)

    @property
    def paths(self) -> list[str]:
        """Every file, sorted, with those behind the links that were followed so far."""
        return sorted([*self.own_paths, *self._aliases]) if self._aliases else self.own_paths

    def select(self, pattern: Pattern, exclude: Sequence[Pattern] = ()) -> list[str]:
        found = pattern.among(self.own_paths, exclude)
        links = [link for link in self._links_for(pattern) if not any_match(exclude, link)]
        if not links:
            return found
        aliases = sorted(alias for link in links for alias in self._follow(link))
        return sorted([*found, *pattern.among(aliases, exclude)])

    def _links_for(self, pattern: Pattern) -> list[str]:
        """Those that it could match, or match something beneath."""
        if not self.listing.links:
            return []
        above = [path for path in folders_upward(pattern.root)[1:] if path in self.listing.links]
        return [*above, *filter(pattern.may_reach, exactly(pattern.root).among(self._links))]

    def link_targets(self, patterns: Iterable[Pattern]) -> list[Pattern]:
        """All that the patterns reach through symlinks."""
        pending, targets, seen = list(patterns), [], set()
        while pending:
            for link in self._links_for(pending.pop()):
                if link not in seen and self.listing.links[link].mode == SYMLINK:
                    seen.add(link)
                    targets.append(exactly(self._target(link)))
                    pending.append(targets[-1])
        return targets

    def _follow(self, link: str) -> list[str]:
        """The paths of the files behind it."""
        if link not in self._followed:
            self._followed[link] = []  # first, so that a cycle ends
            try:
                self._followed[link] = self._alias_all_behind(link)
            except CannotCheck:
                del self._followed[link]
                raise
        return self._followed[link]

    def _alias_all_behind(self, link: str) -> list[str]:
        if self.listing.links[link].mode == SYMLINK:
            source, target = self, self._target(link)
        else:
            source, target = self._enter(link), ""
        found = [] if is_outside(target) else source.select(exactly(target))
        if not found:
            raise CannotCheck(
                f"links to {target or 'nothing'}, which is not in {self.name}; "
                "commit what it links to, or exclude it",
                link,
            )
        aliases = {
            f"{link}{path[len(target) :]}" if target else f"{link}/{path}": source._source(path)
            for path in found
        }
        self._aliases |= aliases
        return list(aliases)

    @abstractmethod
    def _submodule(self, repo: Repo, commit: str) -> "Snapshot | None": ...

    def begin_listing(self) -> None:  # noqa: B027
        """Lets git list it while we work, for a caller that writes no file before it asks."""

    @cached_property
    def listing(self) -> Listing:
        return self._list()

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
        found = set(self._search(regex, paths))
        matching = [path for path in paths if path in found]
        starts = zip(matching, self._starts(matching, _SNIFFED), strict=True)
        return [path for path, start in starts if b"\0" not in start]

    def _starts(self, paths: Sequence[str], size: int) -> Iterator[bytes]:
        return (data[:size] for data in self.read_all(paths))

    def _at_source(
        self, paths: Sequence[str], ask: Callable[["Snapshot", Sequence[str]], Iterable[Value]]
    ) -> Iterator[Value]:
        if not self._aliases:
            yield from ask(self, paths)
            return
        for source, group in groupby(map(self._source, paths), key=lambda file: file[0]):
            yield from ask(source, [path for _, path in group])

    def _source(self, path: str) -> _Source:
        return self._aliases.get(path) or (self, path)

    def _target(self, symlink: str) -> str:
        return join(posixpath.dirname(symlink), self._link_text(symlink))

    def _enter(self, link: str) -> "Snapshot":
        checkout, stored = self.repo.on_disk(link), f"{self.repo.git_dir}/modules/{link}"
        for folder, marker in ((checkout, ".git"), (stored, "HEAD")):
            if os.path.exists(os.path.join(folder, marker)):
                snapshot = self._submodule(Repo.apart(folder), self.listing.links[link].id)
                if snapshot:
                    return snapshot

        raise CannotCheck(
            "this submodule's content is absent; "
            f"fetch it with: git submodule update --init -- {shell_word(link)}",
            link,
        )
