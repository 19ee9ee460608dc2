"""A suite's results, read from where they lie and held against what the suite is today."""

from collections.abc import Sequence
from typing import NamedTuple

from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern
from skewguard.base.verdict import Scores
from skewguard.base.wording import Fixes
from skewguard.config import Gate, results_path
from skewguard.gate import coverage, integrity, results_files, safety, today
from skewguard.gate.currency import Today
from skewguard.gate.integrity import Assessment
from skewguard.gate.loading import Loader
from skewguard.gate.results_files import Store
from skewguard.gate.runs import Outcome, Run
from skewguard.lockstep import skew
from skewguard.lockstep.suite_state import SuiteState


class StoredResults(NamedTuple):
    gate: Gate
    runs: list[Run]  # whole, as their files have them
    today: Today
    assessment: Assessment

    def scores(self, state: SuiteState) -> Scores:
        return safety.score(self.assessment.coverage.outcomes, state.corpus, state.suite, self.gate)

    def latest_outcomes(self) -> dict[str, Outcome]:
        """Whether or not they are current."""
        return coverage.cover(self.runs, self.today.corpus).outcomes


def read(
    state: SuiteState, store: Store, named: Sequence[Pattern] = (), subject: str | None = None
) -> StoredResults:
    """`named` stand in place of `gate.results`, and each must match something."""
    safety.check_thresholds(state.suite.gate or Gate(), state.corpus, state.config.path)
    return of_paths(state, store, paths_of(state, store, named), subject)


def of_paths(
    state: SuiteState, store: Store, paths: Sequence[str], subject: str | None = None
) -> StoredResults:
    loader = Loader(store, state)
    runs = loader.load(paths)
    now = today.read(state, runs)
    assessment = integrity.assess(runs, now, loader.gate, today.originals(state), subject)
    return StoredResults(loader.gate, runs, now, assessment)


def broken_rules(state: SuiteState, stored: StoredResults) -> list[str]:
    """Empty if the results have a score."""
    findings = [
        *skew.check(state.corpus, state.manifest, state.suite, state.config.folder, Fixes()),
        *safety.unknown_severities(state.suite, stored.gate, state.corpus),
        *stored.assessment.findings,
        *stored.assessment.gaps,
    ]
    return list(dict.fromkeys(finding.rule for finding in findings))


def paths_of(state: SuiteState, store: Store, named: Sequence[Pattern]) -> list[str]:
    patterns = named or state.suite.results
    if not patterns:
        raise CannotCheck("name the results, or set gate.results", state.config.path)
    for pattern in patterns:
        is_run_manifest = results_path(pattern.path) != pattern.path  # a shell glob takes those too
        if not is_run_manifest and not results_files.matching(store, pattern):
            problem = f"no results here in {store.name}; they were deleted, or never written"
            raise CannotCheck(problem, pattern.path)
    paths = results_files.all_matching(store, patterns)
    if not paths:
        raise CannotCheck("holds no results itself; name the results beside it", patterns[0].path)
    return paths
