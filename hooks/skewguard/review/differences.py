"""What a change does to scenarios, expectations and opt-outs, for its reviewer."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from skewguard.base.hashing import canon
from skewguard.base.severities import label
from skewguard.lockstep import skew
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.manifest import Manifest
from skewguard.optouts import unwaived
from skewguard.optouts.steps import Step
from skewguard.optouts.waivers import Waiver


class Side(NamedTuple):
    corpus: Corpus
    manifest: Manifest
    oracle_files: dict[str, str]


NOTHING = Side(Corpus({}, {}, {}, {}, None, {}, ""), Manifest("", {"expectations": {}}), {})


class Differences(NamedTuple):
    repinned: list[str]  # changed and accepted, with the same expectation
    relabelled: list[tuple[str, str | None, str | None]]
    expectations_changed: list[str]
    removed: list[str]
    added: list[str]
    changed: list[str]
    files_changed: list[str]


def between(old: Side, new: Side) -> Differences:
    before, after = old.corpus, new.corpus
    kept = [id_ for id_ in after.pins if id_ in before.pins]
    changed = [id_ for id_ in kept if before.pins[id_] != after.pins[id_]]
    old_entries, new_entries = old.manifest.entries, new.manifest.entries
    expects_otherwise = {
        id_
        for id_ in new_entries.keys() & old_entries.keys()
        if old_entries[id_] != new_entries[id_]
        and canon(expectation(old_entries[id_])) != canon(expectation(new_entries[id_]))
    }

    def is_accepted(id_: str) -> bool:
        pin = new_entries[id_].get("scenario_hash")
        return skew.agrees(pin, after.pins[id_], new.manifest.declares(after.hash))

    files = [(before.files, after.files), (old.oracle_files, new.oracle_files)]
    return Differences(
        repinned=[
            id_
            for id_ in changed
            if id_ in old_entries
            and id_ in new_entries
            and id_ not in expects_otherwise
            and is_accepted(id_)
        ],
        relabelled=[
            (id_, before.severities[id_], after.severities[id_])
            for id_ in kept
            if label(before.severities[id_]) != label(after.severities[id_])
        ],
        expectations_changed=sorted(expects_otherwise),
        removed=[id_ for id_ in before.pins if id_ not in after.pins],
        added=[id_ for id_ in after.pins if id_ not in before.pins],
        changed=changed,
        files_changed=sorted(
            {path for a, b in files for path in {*a, *b} if a.get(path) != b.get(path)}
        ),
    )


def expectation(entry: dict[str, Any]) -> Any:
    """`expected`, or in a team's own manifest whatever is not skewguard's."""
    own = {k: v for k, v in entry.items() if k not in ("severity", "required", "scenario_hash")}
    return entry.get("expected", own)


Rows = list[dict[str, str | None]]


class OptOutDifferences(NamedTuple):
    opt_outs_added: Rows
    opt_outs_removed: Rows
    waivers_added: Rows
    waivers_removed: Rows


def of_opt_outs(
    old_commands: Sequence[Step],
    new_commands: Sequence[Step],
    old_waivers: Sequence[Waiver],
    new_waivers: Sequence[Waiver],
) -> OptOutDifferences:
    """Lines do not count, so moving one is no change."""
    opt_outs = [
        [(o.command.path, o.command.job, o.rule, o.text) for o in unwaived.opt_outs(commands)]
        for commands in (old_commands, new_commands)
    ]
    waivers = [[waiver[:-1] for waiver in side] for side in (old_waivers, new_waivers)]
    return OptOutDifferences(
        *_added_and_removed(("path", "job", "rule", "command"), *opt_outs),
        *_added_and_removed(Waiver._fields[:-1], *waivers),
    )


def _added_and_removed(fields: Sequence[str], *sides: Sequence[Any]) -> tuple[Rows, Rows]:
    old, new = map(Counter, sides)
    added, removed = (
        [dict(zip(fields, row, strict=True)) for row in surplus.elements()]
        for surplus in (new - old, old - new)
    )
    return added, removed
