"""Refuses a git-ignored file among those that results depend on, since no pin could cover it."""

import re

from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo.git import Repo

# What tools and editors leave beside any code.
_LITTER = re.compile(
    r"(^|/)(\.[^/]+|__pycache__|node_modules|venv|[^/]+\.egg-info)(/|$)|(\.py[co]|\.log|~)$"
)


def check(state: SuiteState) -> None:
    suite = state.suite
    for pattern in suite.pinned:
        for path in _ignored(state.snapshot.repo, pattern):
            if not any(other.holds_results(path) for other in state.config.suites):
                raise CannotCheck(
                    f"is in {suite.key_of(pattern)} and git ignores it, so a change to it would go "
                    "unseen; commit it (with Git LFS if it is large), or narrow "
                    f"{suite.key_of(pattern)} and commit a file that holds its checksum",
                    path,
                )


def _ignored(repo: Repo, pattern: Pattern) -> list[str]:
    def listed(*arguments: str) -> list[str]:
        paths = repo.fields("ls-files", "-z", "-oi", "--exclude-standard", *arguments)
        return [path for path in paths if not _LITTER.search(path[len(pattern.root) :])]

    found = []
    for path in listed("--directory", "--", pattern.root or "."):
        if not path.endswith("/"):
            found.append(path)
        elif pattern.may_reach(path.removesuffix("/")):
            found += listed("--", path)
    return list(filter(pattern.matches, found))
