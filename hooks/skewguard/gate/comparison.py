"""Compares a verdict with a baseline, and parts the model's share of a move from the corpus's."""

import os
from collections.abc import Collection, Mapping, Sequence

from skewguard.base.errors import CannotCheck
from skewguard.base.hashing import canon
from skewguard.base.patterns import Pattern
from skewguard.base.verdict import Baseline, Scores
from skewguard.base.wording import some
from skewguard.config.context import Context
from skewguard.gate import requirements
from skewguard.gate.evaluation import Evaluation, evaluate, with_results
from skewguard.lockstep.manifest import expectation
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo.stored import Commit
from skewguard.results import files


def baseline(context: Context, now: Evaluation, typed: str, named: Sequence[Pattern]) -> Evaluation:
    """Evaluates what `--baseline` names. `named` are the results on the command line, if any."""
    repo, pattern = context.repo, Pattern(context.repo.from_root(typed))
    paths, commit = files.all_matching(files.Disk(repo), [pattern]), repo.commit(typed)
    if commit and paths:
        raise CannotCheck(
            f"--baseline {typed} is both a commit and results; write ./{typed}, or the commit's id"
        )
    if commit:
        return _at_commit(context, now, Commit(repo, commit), named)
    if not paths:
        problem = f"--baseline {typed!r} is no commit here, and holds no results"
        raise CannotCheck(f"{problem} (a shallow clone needs: git fetch --unshallow)")
    gated = {os.path.realpath(repo.on_disk(run.path)) for run in now.runs}
    for path in paths:
        if os.path.realpath(repo.on_disk(path)) in gated:
            raise CannotCheck(
                "is among the results being gated, so it is no baseline for them", path
            )
    return _of_results(context, now, pattern)


def _at_commit(
    context: Context, now: Evaluation, commit: Commit, named: Sequence[Pattern]
) -> Evaluation:
    try:
        config = context.config(commit)
        suites = [suite for suite in config.suites if suite.name == now.state.suite.name]
        if not suites:
            raise CannotCheck(f"has no suite {now.state.suite.name!r}", config.path)
        state = SuiteState(commit, config, suites[0], context.cache)
        then = _picked(evaluate(context, state, () if state.suite.results else named), now)
        if then.broken_rules:
            raise CannotCheck(f"its results have no score ({', '.join(then.broken_rules)})")
    except CannotCheck as error:
        problem = f"in the baseline, {commit.name}: {error.message}"
        raise CannotCheck(problem, error.path, error.line) from None
    return then


def _of_results(context: Context, now: Evaluation, pattern: Pattern) -> Evaluation:
    """They may lack today's scenarios, and their setting is another model's."""
    then = _picked(evaluate(context, now.state, [pattern], purpose="baseline"), now)
    for fault in then.faults:
        raise CannotCheck(f"is no baseline: {fault.message}", fault.path, fault.line)
    if not then.as_stored.outcomes:
        raise CannotCheck("is no baseline: it has no results", pattern.path)
    for run in then.runs:
        if run.unfinished and (then.as_stored.unfinished or then.as_stored.short):
            raise CannotCheck(f"is no baseline: the run did not finish: {run.unfinished}", run.path)
    return then


def _picked(evaluations: Sequence[Evaluation], now: Evaluation) -> Evaluation:
    """The baseline's only subject, or else the one that is being gated."""
    found = with_results(evaluations)
    for then in found:
        if len(found) == 1 or then.subject == now.subject:
            return then
    names = some([then.subject or "no subject" for then in found])
    raise CannotCheck(f"the baseline has results of several subjects: {names}")


def compare(then: Evaluation, now: Evaluation) -> Baseline:
    def score(ids: Collection[str], outcomes: Mapping[str, str]) -> Scores:
        """As if the corpus were only these, with today's severities and weights."""
        severities = {id_: now.state.corpus.severities.get(id_) for id_ in ids}
        return requirements.score(outcomes, severities, now.state.suite)

    stored = (
        {**then.as_stored.outcomes, **then.coverage.outcomes} if then.state is now.state else {}
    )
    earlier = (then.verdict.scores if not stored else None) or score(stored, stored)
    same = _comparable(then, now)
    if not same:
        return Baseline(earlier.overall.rate, 0, [], [], None, None)
    before, after = (score(same, side.coverage.outcomes) for side in (then, now))
    failed_before, failed_after = (
        {row.scenario for row in side.not_passed} for side in (before, after)
    )
    return Baseline(
        earlier.overall.rate,
        len(same),
        newly_failing=[row for row in after.not_passed if row.scenario not in failed_before],
        newly_passing=[row for row in before.not_passed if row.scenario not in failed_after],
        comparable_before=before.overall.rate,
        comparable_after=after.overall.rate,
    )


def _comparable(then: Evaluation, now: Evaluation) -> list[str]:
    """The scenarios with a result, the same pin and the same expectation on both sides."""
    pins, before, after = (
        now.state.corpus.pins,
        then.state.manifest.entries,
        now.state.manifest.entries,
    )

    def expects_the_same(id_: str) -> bool:
        was, is_ = expectation(before[id_]), expectation(after[id_])
        return was == is_ if isinstance(was, str) else canon(was) == canon(is_)

    old_pins = then.state.corpus.pins
    same = [id_ for id_ in then.coverage.outcomes if pins.get(id_) == old_pins[id_]]
    return list(filter(expects_the_same, same))
