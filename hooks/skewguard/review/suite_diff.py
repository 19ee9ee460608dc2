"""All that a change does to one suite."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from skewguard.base import dotted
from skewguard.config import Shape
from skewguard.lockstep import corpus_loading, renames
from skewguard.lockstep.renames import Records
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo.changes import Change
from skewguard.review import copies, differences, scenario_changes, system_changes, verdict_change
from skewguard.review.copies import Copies
from skewguard.review.differences import NOTHING, Differences, Side
from skewguard.review.scenario_changes import ScenarioChange, Texts
from skewguard.review.side_results import SideResults
from skewguard.review.system_changes import Shared
from skewguard.review.verdict_change import VerdictChange
from skewguard.review.was_failing import Gone


class SuiteDiff(NamedTuple):
    found: Differences
    scenarios: list[ScenarioChange]
    verdicts: list[VerdictChange]  # the worst first
    order: tuple[str, ...]  # of severities
    implied: tuple[str | None, ...]  # the fields whose change a row says in other words
    shared: Shared
    copies: list[Copies]  # those with a scenario that was added
    state: SuiteState  # after the change, unless the suite is gone
    was_failing: Sequence[Gone] = ()  # worst severity first

    @property
    def not_failing(self) -> list[ScenarioChange]:
        """The changes that `was_failing` does not list."""
        listed = {gone.scenario for gone in self.was_failing}
        return [one for one in self.scenarios if (one.old or one.latest).id not in listed]


def between(then: SideResults, now: SideResults, change: Change) -> SuiteDiff:
    """A suite may be on one side only."""
    old, new = then.state, now.state
    sides = _side(old), _side(new)
    first = differences.between(*sides)
    differing = {*first.changed, *first.expectations_changed, *first.removed, *first.added}
    before, after = _texts(old, differing), _texts(new, differing)
    # The order is the base's, so that a change cannot rank itself.
    state = old or new
    assert state
    shape, order = state.suite.shape, state.suite.severities
    gone = {id_: before.records[id_] for id_ in first.removed}
    renamed = _renamed(gone, {id_: after.records[id_] for id_ in first.added}, shape)
    found = differences.between(*sides, renamed) if renamed else first
    return SuiteDiff(
        found,
        scenario_changes.of_suite(found, sides, (before, after), order),
        verdict_change.between(then, now),
        order,
        (shape.severity, shape.expected, *(() if shape.id_hash else shape.id)),
        system_changes.between(then, now, change),
        copies.find(new, set(found.added)) if new and found.added else [],
        new or state,
    )


def _renamed(gone: Records, new: Records, shape: Shape) -> dict[str, str]:
    """Also where the new id comes with another severity or expectation, which it might hide."""
    labels = [field for field in (shape.severity, shape.expected) if field]

    def unlabelled(records: Records, taken: Collection[str]) -> Records:
        return {id_: dotted.without(records[id_], labels) for id_ in records if id_ not in taken}

    exact = renames.between(gone, new, shape)
    left = unlabelled(gone, exact), unlabelled(new, set(exact.values()))
    return exact | renames.between(*left, shape)


def _side(state: SuiteState | None) -> Side:
    if state is None:
        return NOTHING
    return Side(state.corpus, state.manifest, state.oracle_files)


def _texts(state: SuiteState | None, ids: Collection[str]) -> Texts:
    if state is None:
        return Texts({}, {})
    corpus = state.corpus
    own = corpus.pins.keys() & ids
    lines = {id_: corpus.lines[id_] for id_ in own}
    unplaced = sorted({corpus.paths[id_] for id_ in own if lines[id_] is None})
    lines.update(
        (id_, line)
        for id_, _, line in corpus_loading.located(state.snapshot, state.suite, unplaced)
    )
    return Texts(state.records_of(own), lines)
