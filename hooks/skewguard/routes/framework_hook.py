"""A hook as the pre-commit framework runs it."""

import re
from typing import NamedTuple


class Hook(NamedTuple):
    """One of skewguard's hooks in a pre-commit config."""

    id: str
    line: int | None
    stages: frozenset[str]
    always_run: bool
    args: tuple[str, ...]
    filters: tuple[tuple[re.Pattern[str], re.Pattern[str]], ...]  # `files` and `exclude`

    def sees(self, path: str) -> bool:
        return all(
            files.search(path) and not exclude.search(path) for files, exclude in self.filters
        )
