"""Sorts the results that `--results` or `--base-results` name by the suite that they are of."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress

from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo.git import Repo
from skewguard.results import files, run_manifest, setting
from skewguard.results.run_manifest import RunManifest


class NamedResults:
    def __init__(self, repo: Repo, typed: Sequence[str], states: Sequence[SuiteState]) -> None:
        """`states` are all the suites of one side, in every config that is compared."""
        self.typed = typed
        self.patterns = [Pattern(repo.from_root(path)) for path in typed]
        self.disk = files.Disk(repo)
        self.by_suite: dict[SuiteState, list[str]] = {}
        self.strays: list[str] = []
        for path in files.all_matching(self.disk, self.patterns):
            owners = _owners(path, _manifest(self.disk, path), states)
            for state in owners:
                self.by_suite.setdefault(state, []).append(path)
            if not owners:
                self.strays.append(path)


def _manifest(disk: files.Disk, path: str) -> RunManifest | None:
    for name in filter(disk.has, run_manifest.names(path)):
        with suppress(CannotCheck):  # the suite whose folder it is in will refuse it
            return run_manifest.read(disk.read(name), name)
    return None


def _owners(
    path: str, manifest: RunManifest | None, states: Sequence[SuiteState]
) -> list[SuiteState]:
    """In a tie each gets the file, since one that is left out could hold a failure."""
    if manifest and manifest.suite:
        able = [state for state in states if state.suite.name == manifest.suite]
        # A suite that was merely renamed keeps its results.
        able = able or [state for state in states if _shared_keys(manifest, state)]
    else:
        able = [state for state in states if state.suite.gate] or list(states)
    if len(able) <= 1:
        return able
    claims = {state: _claim(path, manifest, state) for state in able}
    best = max(claims.values())
    return [state for state in able if claims[state] == best and any(best)]


def _shared_keys(manifest: RunManifest, state: SuiteState) -> int:
    return len(manifest.keys.items() & setting.keys_of(state).items())


def _claim(path: str, manifest: RunManifest | None, state: SuiteState) -> tuple[int, ...]:
    """What speaks for this suite, the strongest first. Two configs may use one name."""
    suite, parts = state.suite, path.split("/")
    return (
        _shared_keys(manifest, state) if manifest else 0,
        len(manifest.keys.keys() & state.corpus.pins.keys()) if manifest else 0,
        suite.holds_results(path),
        suite.name in parts,
        any(posixpath.basename(pattern.root) in parts for pattern in suite.results),
        posixpath.basename(state.config.folder) in parts,
    )
