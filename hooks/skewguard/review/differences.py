"""What a change does to scenarios, expectations and opt-outs, for its reviewer."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from skewguard.base.hashing import canon
from skewguard.base.severities import label
from skewguard.base.wording import brief
from skewguard.lockstep import agreement
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.manifest import Entry, Manifest, expectation
from skewguard.optouts import unwaived
from skewguard.optouts.steps import Step
from skewguard.optouts.waivers import AnyWaiver


class Side(NamedTuple):
    corpus: Corpus
    manifest: Manifest
    oracle_files: dict[str, str]


NOTHING = Side(Corpus({}, {}, {}, {}, None, {}, ""), Manifest("", {"expectations": {}}), {})


class Relabelled(NamedTuple):
    scenario: str
    was: str | None
    now: str | None


class Differences(NamedTuple):
    repinned: list[str]  # changed and accepted, with the same expectation
    relabelled: list[Relabelled]
    expectations_changed: list[str]
    removed: list[str]
    added: list[str]
    changed: list[str]
    files_changed: list[str]
    renamed: dict[str, str]


def between(old: Side, new: Side, renamed: Mapping[str, str] = {}) -> Differences:
    """`renamed` has each new id by its old."""
    before, after, moved_to = old.corpus.pins, new.corpus.pins, set(renamed.values())
    changed = [id_ for id_, pin in after.items() if before.get(id_, pin) != pin]
    expecting_otherwise = _expecting_otherwise(old.manifest, new.manifest, renamed)
    files = _differing(old.corpus.files, new.corpus.files)
    return Differences(
        repinned=_repinned(changed, old, new, expecting_otherwise),
        relabelled=_relabelled(old.corpus, new.corpus),
        expectations_changed=sorted(expecting_otherwise),
        removed=_only_in(before, after, renamed),
        added=_only_in(after, before, moved_to),
        changed=changed,
        files_changed=sorted(files | _differing(old.oracle_files, new.oracle_files)),
        renamed=dict(renamed),
    )


def _only_in(these: Collection[str], those: Collection[str], renamed: Collection[str]) -> list[str]:
    return [id_ for id_ in these if id_ not in those and id_ not in renamed]


def _expecting_otherwise(old: Manifest, new: Manifest, renamed: Mapping[str, str]) -> set[str]:
    before = {renamed.get(id_, id_): entry for id_, entry in old.entries.items()}
    after = new.entries
    edited = [id_ for id_ in before.keys() & after.keys() if _differ(before[id_], after[id_])]
    return {
        id_ for id_ in edited if canon(expectation(before[id_])) != canon(expectation(after[id_]))
    }


def _differ(one: Entry, other: Entry) -> bool:
    """To Python, an expectation of 1 equals one of true."""
    return one != other or not isinstance(one.get("expected"), str)


def _repinned(changed: list[str], old: Side, new: Side, otherwise: set[str]) -> list[str]:
    entries, hash_matches = new.manifest.entries, new.manifest.declares(new.corpus.hash)
    unchanged = (old.manifest.entries.keys() & entries.keys()) - otherwise
    return [
        id_
        for id_ in changed
        if id_ in unchanged
        and agreement.agrees(entries[id_].get("scenario_hash"), new.corpus.pins[id_], hash_matches)
    ]


def _relabelled(old: Corpus, new: Corpus) -> list[Relabelled]:
    return [
        Relabelled(id_, _shown(old.severities[id_]), _shown(now))
        for id_, now in new.severities.items()
        if id_ in old.severities and label(old.severities[id_]) != label(now)
    ]


def _shown(severity: str | None) -> str | None:
    return severity and brief(severity)


def _differing(old: Mapping[str, str], new: Mapping[str, str]) -> set[str]:
    return {path for path in {*old, *new} if old.get(path) != new.get(path)}


Row = dict[str, str | None]


class OptOutDifferences(NamedTuple):
    opt_outs_added: list[Row]
    opt_outs_removed: list[Row]
    waivers_added: list[Row]
    waivers_removed: list[Row]


def of_opt_outs(
    old_steps: Sequence[Step],
    new_steps: Sequence[Step],
    old_waivers: Sequence[AnyWaiver],
    new_waivers: Sequence[AnyWaiver],
) -> OptOutDifferences:
    """Lines do not count, so moving one is no change."""
    old_opt_outs, new_opt_outs = _opt_out_rows(old_steps), _opt_out_rows(new_steps)
    old_terms = [waiver.terms for waiver in old_waivers]
    new_terms = [waiver.terms for waiver in new_waivers]
    return OptOutDifferences(
        opt_outs_added=_surplus(new_opt_outs, old_opt_outs),
        opt_outs_removed=_surplus(old_opt_outs, new_opt_outs),
        waivers_added=_surplus(new_terms, old_terms),
        waivers_removed=_surplus(old_terms, new_terms),
    )


def _opt_out_rows(steps: Sequence[Step]) -> list[Row]:
    return [
        {"path": found.step.path, "job": found.step.job, "rule": found.rule, "command": found.text}
        for found in unwaived.opt_outs(steps)
    ]


def _surplus(rows: Sequence[Row], others: Sequence[Row]) -> list[Row]:
    counts = Counter(tuple(row.items()) for row in rows)
    counts -= Counter(tuple(row.items()) for row in others)
    return list(map(dict, counts.elements()))
