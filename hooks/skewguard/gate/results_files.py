"""Where results lie, and one results file."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, BinaryIO, Protocol

from skewguard import formats
from skewguard.base.patterns import Pattern, join
from skewguard.config import results_path
from skewguard.formats import Document, json_file
from skewguard.gate import harnesses, large_json, side_files
from skewguard.gate.bad_results import mapping, placed
from skewguard.repo.disk import read_file
from skewguard.repo.git import Repo


class Store(Protocol):
    """A snapshot, or the disk."""

    name: str

    def select(self, pattern: Pattern) -> list[str]: ...
    def has(self, path: str) -> bool: ...
    def read(self, path: str) -> bytes: ...
    def open(self, path: str) -> BinaryIO: ...


class Disk:
    """Unlike the working tree, it holds ignored files too."""

    name = "the working folder"

    def __init__(self, repo: Repo) -> None:
        self._repo = repo

    def select(self, pattern: Pattern) -> list[str]:
        if not pattern.glob and self.has(pattern.root):
            return [pattern.root]
        return sorted(filter(pattern.matches, self._within_reach(pattern)))

    def _within_reach(self, pattern: Pattern) -> Iterator[str]:
        seen = set()
        top = self._repo.on_disk(pattern.root)
        for folder, subfolders, names in os.walk(top, followlinks=True):
            if os.path.realpath(folder) in seen:  # by way of a symlink
                subfolders.clear()
                continue
            seen.add(os.path.realpath(folder))
            here = join(os.path.relpath(folder, self._repo.folder).replace(os.sep, "/"), "")
            subfolders[:] = [
                name
                for name in subfolders
                if name != ".git" and pattern.may_reach(join(here, name))
            ]
            yield from (join(here, name) for name in names)

    def has(self, path: str) -> bool:
        return os.path.isfile(self._repo.on_disk(path))

    def read(self, path: str) -> bytes:
        return read_file(self._repo.on_disk(path), path)

    def open(self, path: str) -> BinaryIO:
        return open(self._repo.on_disk(path), "rb")


def matching(store: Store, pattern: Pattern) -> list[str]:
    """A folder stands for the files in it whose extension a reader knows."""

    def holds_results(path: str) -> bool:
        if results_path(path) != path:
            return False
        if formats.format_of(path) or path.lower().endswith(harnesses.EXTENSIONS):
            return True
        return pattern.names(path) and not os.path.basename(path).startswith(".")

    return list(filter(holds_results, store.select(pattern)))


def all_matching(store: Store, patterns: Iterable[Pattern]) -> list[str]:
    """Less what a harness keeps beside its results."""
    paths = sorted({path for pattern in patterns for path in matching(store, pattern)})
    return side_files.without(paths, store.has)


class ResultsFile:
    """Read whole only on demand, since most of an archive is never needed."""

    def __init__(self, store: Store, path: str) -> None:
        self._store = store
        self.path = path
        self.extension = os.path.splitext(path)[1].lower()

    def open(self) -> BinaryIO:
        return self._store.open(self.path)

    @cached_property
    def data(self) -> bytes:
        data = self._store.read(self.path)
        formats.check_content(data, self.path)
        return data

    @cached_property
    def format(self) -> str:
        # Under gate.format the extension may tell nothing.
        return formats.format_of(self.path) or _layout_of(self.data)

    @cached_property
    def document(self) -> Document:
        large_json.check_fits(self.data, self.path)
        return formats.read_document(self.data, self.path)

    def lines(self) -> Iterator[tuple[int, Any]]:
        return json_file.read_lines(self.data, self.path)

    @cached_property
    def first_row(self) -> dict[str, Any]:
        """Empty unless the first line is a mapping."""
        first = next((row for _, row in self.lines()), None)
        return first if isinstance(first, dict) else {}

    def rows(self, what: str) -> dict[int, dict[str, Any]]:
        """By line. Each must be a mapping."""
        rows = {}
        for line, row in self.lines():
            with placed(self.path, line):
                rows[line] = mapping(row, what)
        return rows

    def beside(self, name: str) -> "ResultsFile | None":
        path = posixpath.join(posixpath.dirname(self.path), name)
        return ResultsFile(self._store, path) if self._store.has(path) else None

    def neighbours(self) -> list[str]:
        """The names of the files in its folder."""
        folder = posixpath.dirname(self.path)
        paths = map(posixpath.split, self._store.select(Pattern(folder)))
        return [name for parent, name in paths if parent == folder]


def _layout_of(data: bytes) -> str:
    if re.match(rb"\s*\{.*\}\s*\n\s*\{", data):
        return "jsonl"
    if re.match(rb"\s*[\[{]", data):
        return "json"
    return "csv"
