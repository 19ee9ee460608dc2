"""One of skewguard's hooks, as the pre-commit framework runs it."""

import re
from typing import NamedTuple

from skewguard.routes import FLAGS, LOCKSTEP

INTEGRITY, SAFETY = "integrity", "safety"
DUTIES = {
    "skewguard": frozenset({LOCKSTEP, FLAGS}),
    "skewguard-lockstep": frozenset({LOCKSTEP}),
    "skewguard-flags": frozenset({FLAGS}),
    "skewguard-integrity": frozenset({INTEGRITY}),
    "skewguard-gate": frozenset({INTEGRITY, SAFETY}),
}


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

    @property
    def duties(self) -> frozenset[str]:
        """What it judges, by its id and by any arguments that narrow that."""
        duties = DUTIES[self.id]
        if "--integrity-only" in self.args:
            duties -= {SAFETY}
        words = " ".join(self.args).replace("=", " ")
        return frozenset(
            duty for duty in duties if "--only " not in words or f"--only {duty}" in words
        )

    def sees(self, path: str) -> bool:
        return all(file_filter.passes(path) for file_filter in self.filters)

    def runs_for(self, path: str) -> bool:
        return self.always_run or self.sees(path)
