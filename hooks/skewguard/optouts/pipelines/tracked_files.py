"""Finds the tracked file that a pipeline means by a path."""

import posixpath
from functools import cached_property

from skewguard.base.patterns import join
from skewguard.optouts.pipelines.text import UNKNOWN
from skewguard.repo.snapshot import Snapshot


class TrackedFiles:
    def __init__(self, snapshot: Snapshot, config_folder: str) -> None:
        self.snapshot = snapshot
        self._config_folder = config_folder

    def find(self, typed: str, pipeline: str) -> list[str]:
        """The working directory is unknown, so this tries the likely ones, then any."""
        known_end = posixpath.normpath(typed.rpartition(UNKNOWN)[2].lstrip("/"))
        for folder in ("", posixpath.dirname(pipeline), self._config_folder):
            path = join(folder, known_end)
            if path in self.snapshot.listing.files:
                return [path]
        suffix = "/" + known_end.rpartition("../")[2]
        namesakes = self._by_name.get(posixpath.basename(known_end), [])
        # A path in a container, such as /app/scripts/gate.sh, is longer than the tracked one.
        return [path for path in namesakes if path.endswith(suffix) or suffix.endswith(f"/{path}")]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for path in self.snapshot.listing.files:
            by_name.setdefault(path.rpartition("/")[2], []).append(path)
        return by_name
