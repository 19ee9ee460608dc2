"""One of skewguard's hooks, as the pre-commit framework runs it."""

import re
from typing import NamedTuple


class FileFilter(NamedTuple):
    files: re.Pattern[str]
    exclude: re.Pattern[str]

    def passes(self, path: str) -> bool:
        return bool(self.files.search(path)) and not self.exclude.search(path)


class Hook(NamedTuple):
    id: str
    line: int | None
    stages: frozenset[str]
    always_run: bool
    args: tuple[str, ...]
    filters: tuple[FileFilter, ...]  # the config's, and its own

    def sees(self, path: str) -> bool:
        return all(file_filter.passes(path) for file_filter in self.filters)

    def runs_for(self, path: str) -> bool:
        return self.always_run or self.sees(path)
