"""Results of parsing, kept in the git directory by content id. It changes only the speed."""

import marshal
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from blake3 import blake3

from skewguard.base import parallel
from skewguard.base.errors import CannotCheck
from skewguard.repo.disk import write_file
from skewguard.repo.snapshot import Snapshot

Value = TypeVar("Value")

MAX_TABLES = 64
_SPARE_ENTRIES = 3  # beyond half as many again as one call asks for
_CHECKSUM_BYTES = 32


class Cache:
    def __init__(self, git_dir: str | None) -> None:
        """Without a git directory, nothing is remembered."""
        self._folder = git_dir and os.path.join(git_dir, "skewguard")
        self._tables: dict[str, dict[str, Any]] = {}
        self._changed: set[str] = set()

    def map(
        self,
        recipe: object,
        snapshot: Snapshot,
        paths: Sequence[str],
        parse: Callable[[bytes, str], Value],
        share: int = 4,
    ) -> list[Value]:
        """`parse(content, path)` for each path, reading only the files that it has not seen.

        The repr of `recipe` stands for all else that shapes the values, which are plain data.
        `share` files are worth a process of their own.
        """

        def read(some: Sequence[str]) -> list[tuple[str, Value]]:
            # Keyed by the very bytes that were parsed, in case a file is saved meanwhile.
            return [
                (snapshot.content_id(path, data) + path if self._folder else "", parse(data, path))
                for path, data in zip(some, snapshot.read_all(some), strict=True)
            ]

        if not self._folder or not paths:
            return [value for _, value in parallel.map_shares(read, paths, share)]
        name = blake3(ascii(recipe).encode()).hexdigest(16)
        if name not in self._tables:
            self._tables[name] = self._load(name)
        table = self._tables[name]
        # The path is in the key because it picks the reader.
        keys = (
            list(map(str.__add__, snapshot.content_ids(paths), paths))
            if table
            else [""] * len(paths)
        )
        if unseen := [position for position, key in enumerate(keys) if key not in table]:
            fresh = parallel.map_shares(read, [paths[position] for position in unseen], share)
            for position, (key, value) in zip(unseen, fresh, strict=True):
                keys[position], table[key] = key, value
            _evict(table, keys)
            self._changed.add(name)
        return list(map(table.__getitem__, keys))

    def save(self) -> None:
        if not self._folder or not self._changed:
            return
        with suppress(CannotCheck, OSError):
            for name in self._changed:
                payload = marshal.dumps(self._tables[name])
                data = self._checksum(name, payload) + payload
                write_file(os.path.join(self._folder, name), name, data, durable=False)
            newest_first = sorted(os.scandir(self._folder), key=lambda file: -file.stat().st_mtime)
            for file in newest_first[MAX_TABLES:]:
                os.unlink(file)
        self._changed.clear()

    def _load(self, name: str) -> dict[str, Any]:
        with suppress(OSError, EOFError, ValueError), open(f"{self._folder}/{name}", "rb") as file:
            data = memoryview(file.read())
            payload = data[_CHECKSUM_BYTES:]
            if data[:_CHECKSUM_BYTES] == self._checksum(name, payload):
                table: dict[str, Any] = marshal.loads(payload)
                return table
        return {}

    def _checksum(self, name: str, payload: bytes | memoryview) -> bytes:
        return blake3(self._build + name.encode()).update(payload).digest()

    @cached_property
    def _build(self) -> bytes:
        """Names this very code: hooks are pinned to revisions, and many share a version number."""
        digest = blake3(sys.version.encode())
        for folder, subfolders, names in os.walk(os.path.dirname(os.path.dirname(__file__))):
            subfolders[:] = sorted(set(subfolders) - {"__pycache__", "commands", "reports"})
            for name in sorted(names):
                with open(f"{folder}/{name}", "rb", buffering=0) as file:
                    digest.update(file.readall())
        return digest.digest()


def _evict(table: dict[str, Any], keys: Sequence[str]) -> None:
    """Keeps what is in use, and the newest of the rest for other branches."""
    if (excess := len(table) - len(keys) * 3 // 2 - _SPARE_ENTRIES) > 0:
        in_use = set(keys)
        for key in list(islice((key for key in table if key not in in_use), excess)):
            del table[key]
