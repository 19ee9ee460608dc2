"""Finds what `--baseline` names: the results stored at a commit, or other results."""

import os
from collections.abc import Sequence

from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern
from skewguard.config.context import Context
from skewguard.gate import (
    comparison,
    coverage,
    currency,
    results_files,
    stored_results,
    subjects,
    today,
)
from skewguard.gate.comparison import Earlier
from skewguard.gate.currency import Today
from skewguard.gate.loading import Loader
from skewguard.gate.results_files import Disk
from skewguard.gate.runs import Result, Run
from skewguard.gate.stored_results import StoredResults
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo.stored import Commit


def find(
    context: Context, state: SuiteState, stored: StoredResults, typed: str, named: Sequence[Pattern]
) -> Earlier:
    """`named` are the results that are being gated, if the command line gave them."""
    repo = context.repo
    paths = results_files.all_matching(Disk(repo), [Pattern(repo.from_root(typed))])
    commit = repo.commit(typed)
    if commit and paths:
        raise CannotCheck(
            f"--baseline {typed} is both a commit and results; write ./{typed}, or the commit's id"
        )
    if commit:
        return _at_commit(context, state, Commit(repo, commit), named)
    if not paths:
        problem = f"--baseline {typed!r} is no commit here, and holds no results"
        raise CannotCheck(f"{problem} (a shallow clone needs: git fetch --unshallow)")
    gated = {os.path.realpath(repo.on_disk(run.path)) for run in stored.runs}
    for path in paths:
        if os.path.realpath(repo.on_disk(path)) in gated:
            raise CannotCheck(
                "is among the results being gated, so it is no baseline for them", path
            )
    return _of_results(state, paths)


def _at_commit(
    context: Context, state: SuiteState, commit: Commit, named: Sequence[Pattern]
) -> Earlier:
    try:
        config = context.config(commit)
        suites = [suite for suite in config.suites if suite.name == state.suite.name]
        if not suites:
            raise CannotCheck(f"has no suite {state.suite.name!r}", config.path)
        then = SuiteState(commit, config, suites[0], context.cache)
        stored = stored_results.read(then, commit, () if then.suite.results else named)
        if rules := stored_results.broken_rules(then, stored):
            raise CannotCheck(f"its results have no score ({', '.join(rules)})")
    except CannotCheck as error:
        raise CannotCheck(
            f"in the baseline, {commit.name}: {error.message}", error.path, error.line
        ) from None
    return of_stored(then, stored, state)


def of_stored(then: SuiteState, stored: StoredResults, now: SuiteState) -> Earlier:
    outcomes = stored.assessment.coverage.outcomes
    same = comparison.comparable((then.corpus, then.manifest), (now.corpus, now.manifest))
    return Earlier(stored.scores(then).overall.rate, {id_: outcomes[id_] for id_ in same})


def _of_results(state: SuiteState, paths: Sequence[str]) -> Earlier:
    """They need only be bound, unedited and finished. Their setting is another model's."""
    loader = Loader(Disk(state.snapshot.repo), state)
    runs = loader.load(paths)
    now = today.read(state, runs)._replace(unhashed=None)
    for run in runs:
        for fault in currency.faults(run, now):
            raise CannotCheck(f"is no baseline: {fault.message}", run.path)
    for finding in subjects.check(runs, None):
        raise CannotCheck(f"is no baseline: {finding.message}", finding.path)
    everything = _outcomes(runs, now)
    if not everything:
        raise CannotCheck("is no baseline: it has no results", paths[0])
    same = _outcomes([run._replace(results=_of_todays_keys(run, now)) for run in runs], now)
    outcomes = {**everything, **same}
    scores = comparison.score_of(outcomes, outcomes, state.corpus, state.suite, loader.gate)
    return Earlier(scores.overall.rate, {id_: same[id_] for id_ in same if id_ in now.corpus.pins})


def _of_todays_keys(run: Run, now: Today) -> Sequence[Result]:
    if run.binding and run.binding.setting is not None:
        return currency.by_keys(run, run.binding, now).run.results
    return run.results if now.has_hashes_of(run) else []


def _outcomes(runs: Sequence[Run], now: Today) -> dict[str, str]:
    ids = dict.fromkeys((result.scenario for run in runs for result in run.results), "")
    covered = coverage.cover(runs, now.corpus._replace(pins=ids))
    for run in runs:
        if run.unfinished and (covered.unfinished or covered.short):
            raise CannotCheck(f"is no baseline: the run did not finish: {run.unfinished}", run.path)
    return dict(covered.outcomes)
