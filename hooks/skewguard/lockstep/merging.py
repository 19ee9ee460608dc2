"""A three-way merge of manifests, entry by entry."""

from typing import Any, NamedTuple

from skewguard.base.hashing import canon
from skewguard.lockstep.manifest import CONTESTED

_ABSENT = "\0absent"


class Merged(NamedTuple):
    fields: dict[str, Any]
    contested: list[str]  # entries that both sides changed; each fails until it is named
    contested_fields: list[str]  # the team's own; ours is kept


def merge(base: dict[str, Any], ours: dict[str, Any], theirs: dict[str, Any]) -> Merged:
    sides = (base, ours, theirs)
    fields, clashes = _merge(*sides)
    old, our, their = (side.get("expectations", {}) for side in sides)
    entries, contested = _merge(old, our, their)
    for id_ in contested:
        entry, differing = our.get(id_, their.get(id_)), list[str]()
        if id_ in our and id_ in their:
            entry, differing = _merge(old.get(id_, {}), our[id_], their[id_])
        entries[id_] = {**entry, "scenario_hash": CONTESTED}
        if "expected" in differing:
            entries[id_]["expected"] = None
    fields["expectations"] = entries
    if "files" in clashes:
        pins, differing = _merge(*(side.get("files") or {} for side in sides))
        fields["files"] = pins | dict.fromkeys(differing, CONTESTED)
    own = ("expectations", "files", "corpus_hash")
    return Merged(fields, contested, [key for key in clashes if key not in own])


def _merge(
    base: dict[str, Any], ours: dict[str, Any], theirs: dict[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """The merged mapping, and the keys that both sides changed, for which it holds ours."""
    merged, clashes = {}, []
    for key in {**ours, **theirs}:
        values = [side.get(key, _ABSENT) for side in (base, ours, theirs)]
        old, our, their = map(canon, values)
        if len({old, our, their}) == 3:
            clashes.append(key)
        value = values[2] if our == old else values[1]
        if value is not _ABSENT:
            merged[key] = value
    return merged, clashes
