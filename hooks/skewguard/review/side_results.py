"""A suite's results on one side of a change, as `evaluate` judges them there."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern, exactly
from skewguard.base.wording import some
from skewguard.config.context import Context
from skewguard.gate.evaluation import Evaluation, evaluate
from skewguard.lockstep.suite_state import SuiteState
from skewguard.results import files, in_use
from skewguard.review.named_results import NamedResults


class SideResults(NamedTuple):
    state: SuiteState | None  # None where this side lacks the suite
    evaluations: Sequence[Evaluation] = ()  # with an `error`, of what could be read: no verdicts
    error: CannotCheck | None = None  # why the gate refuses
    lack: str | None = None  # why a suite with a gate has no results


def load(
    context: Context, state: SuiteState | None, named: NamedResults | None = None
) -> SideResults:
    if state is None:
        return SideResults(None)
    patterns: Sequence[Pattern] = state.suite.results
    store = files.store_of(state.snapshot)
    if named:
        patterns, store = list(map(exactly, named.by_suite.get(state, ()))), named.disk
    try:
        if named or not state.snapshot.is_as_committed:  # a run's results are out of sight
            in_use.check(context.repo, named.patterns if named else patterns)
    except CannotCheck as error:
        return SideResults(state, error=error)
    try:
        if not files.all_matching(store, patterns):
            return SideResults(state, lack=_lack(state, named) if state.suite.gate else None)
        return SideResults(state, evaluate(context, state, patterns, store=store))
    except CannotCheck as error:
        with suppress(CannotCheck):  # one bad file must not hide the failures in the others
            readable = evaluate(context, state, patterns, purpose="run", store=store)
            return SideResults(state, readable, error)
        return SideResults(state, error=error)


def _lack(state: SuiteState, named: NamedResults | None) -> str:
    if named:
        return f"it has no results in {some(named.typed)}"
    return f"it has no results in {state.snapshot.name}"
