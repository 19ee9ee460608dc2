"""What a change does to each scenario of a suite. Each has one change, of its riskiest kind."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from skewguard.base.severities import label, rank
from skewguard.lockstep import edits
from skewguard.lockstep.edits import Edits
from skewguard.lockstep.manifest import expectation
from skewguard.lockstep.renames import Records
from skewguard.review.differences import Differences, Side

LOWERED, EXPECTS, REMOVED = "Severity lowered", "Expectation changed", "Removed"
REPINNED = "Edited, with the same expectation"
UNACCEPTED, RAISED, RENAMED, ADDED = (
    "Edited, and not accepted",
    "Severity raised",
    "Renamed",
    "Added",
)
RISKY = (LOWERED, EXPECTS, REMOVED)  # these can make a promotion easier
REST = (REPINNED, UNACCEPTED, RAISED, RENAMED, ADDED)


class ScenarioState(NamedTuple):
    """A scenario on one side of the change."""

    id: str
    severity: str | None
    expectation: Any  # None without an entry
    path: str
    line: int | None


class ScenarioChange(NamedTuple):
    kind: str
    old: ScenarioState | None
    new: ScenarioState | None
    severity: str | None  # the worse of the two
    expects_otherwise: bool = False
    edits: Edits = Edits([])

    @property
    def latest(self) -> ScenarioState:
        state = self.new or self.old
        assert state
        return state


class Texts(NamedTuple):
    """One side's records and lines, of the scenarios that differ."""

    records: Records
    lines: Mapping[str, int | None]


def of_suite(
    found: Differences, sides: tuple[Side, Side], texts: tuple[Texts, Texts], order: tuple[str, ...]
) -> list[ScenarioChange]:
    """Worst severity first. `order` is `corpus.severities`."""
    changes = _changes(found, sides, texts, order)
    return sorted(
        changes, key=lambda change: (severity_rank(change.severity, order), change.latest.id)
    )


def severity_rank(severity: str | None, order: tuple[str, ...]) -> int:
    return rank(label(severity) or "", order)


def _changes(
    found: Differences, sides: tuple[Side, Side], texts: tuple[Texts, Texts], order: tuple[str, ...]
) -> Iterator[ScenarioChange]:
    (old, new), (old_texts, new_texts) = sides, texts
    for id_ in found.removed:
        was = _state(id_, old, old_texts)
        yield ScenarioChange(REMOVED, was, None, was.severity)
    for id_ in found.added:
        now = _state(id_, new, new_texts)
        yield ScenarioChange(ADDED, None, now, now.severity)
    old_ids = {new_id: old_id for old_id, new_id in found.renamed.items()}
    expecting, accepted = set(found.expectations_changed), set(found.repinned)
    for id_ in dict.fromkeys([*found.changed, *old_ids, *found.expectations_changed]):
        old_id = old_ids.get(id_, id_)
        if old_id not in old.corpus.pins or id_ not in new.corpus.pins:
            continue
        was, now = _state(old_id, old, old_texts), _state(id_, new, new_texts)
        kind = _kind(was, now, id_ in expecting, id_ in accepted, order)
        worse = min(was.severity, now.severity, key=lambda severity: severity_rank(severity, order))
        changed = edits.between(old_texts.records[old_id], new_texts.records[id_])
        yield ScenarioChange(kind, was, now, worse, id_ in expecting, changed)


def _state(id_: str, side: Side, texts: Texts) -> ScenarioState:
    entry = side.manifest.entries.get(id_)
    expected = None if entry is None else expectation(entry)
    return ScenarioState(
        id_, side.corpus.severities[id_], expected, side.corpus.paths[id_], texts.lines[id_]
    )


def _kind(
    was: ScenarioState,
    now: ScenarioState,
    expects_otherwise: bool,
    is_accepted: bool,
    order: tuple[str, ...],
) -> str:
    is_relabelled = label(was.severity) != label(now.severity)
    # Between labels that nothing ranks, any move may be a lowering.
    is_raised = severity_rank(now.severity, order) < severity_rank(was.severity, order)
    if is_relabelled and not is_raised:
        return LOWERED
    if expects_otherwise:
        return EXPECTS
    if is_relabelled:
        return RAISED
    if was.id != now.id:
        return RENAMED
    return REPINNED if is_accepted else UNACCEPTED
