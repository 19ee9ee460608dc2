"""What a manifest becomes when the user accepts named changes. Nothing else is blessed."""

from collections.abc import Collection
from typing import Any, NamedTuple

from skewguard.base.hashing import canon
from skewguard.base.severities import label
from skewguard.config import Shape
from skewguard.lockstep import skew
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.manifest import Manifest, is_blank


class Accepted(NamedTuple):
    manifest: Manifest
    added: list[str]
    updated: list[str]
    kept: list[str]  # of the updated: those that changed and keep their expectation
    dropped: list[str]
    files: list[str]


def accept(
    corpus: Corpus,
    before: Manifest,
    shape: Shape,
    ids: Collection[str],
    files: Collection[str],
    expect: str | None,
) -> Accepted:
    entries = dict(before.entries)
    added, updated, kept, dropped = [], [], [], []
    states_expectations, hash_matches = before.states_expectations, before.declares(corpus.hash)
    for id_ in sorted(ids):
        old = entries.get(id_)
        if id_ not in corpus.pins:
            del entries[id_]
            dropped.append(id_)
        elif old is None:
            if states_expectations:
                fresh = {"required": True, "expected": None}
                fresh = {"severity": None, **fresh} if shape.severity else fresh
                entries[id_] = _entry(fresh, id_, corpus, shape, expect)
                added.append(id_)
        else:
            new = _entry(old, id_, corpus, shape, expect if states_expectations else None)
            if new != old or (corpus.expected is not None and canon(new) != canon(old)):
                entries[id_] = new
                updated.append(id_)
                changed = not skew.agrees(old.get("scenario_hash"), corpus.pins[id_], hash_matches)
                if changed and canon(new.get("expected")) == canon(old.get("expected")):
                    kept.append(id_)

    fields = {**before.fields, "expectations": entries}
    accepted_files = [path for path in skew.changed_files(corpus, before) if path in files]
    if accepted_files:
        pins = {**before.files, **{path: corpus.files.get(path) for path in accepted_files}}
        fields["files"] = {path: pin for path, pin in pins.items() if pin}
    after = Manifest(before.path, fields)
    if not hash_matches and _all_agree(corpus, after):
        after = Manifest(before.path, _declaring(fields, corpus.hash))
    return Accepted(after, added, updated, kept, dropped, accepted_files)


def _entry(
    old: dict[str, Any], id_: str, corpus: Corpus, shape: Shape, expect: str | None
) -> dict[str, Any]:
    entry = dict(old)
    if shape.severity and label(old.get("severity")) != label(corpus.severities[id_]):
        entry["severity"] = corpus.severities[id_]
    if corpus.expected is not None:
        entry["expected"] = corpus.expected[id_]
    elif expect is not None and is_blank(old.get("expected")):
        entry["expected"] = expect
    if not skew.agrees(old.get("scenario_hash"), corpus.pins[id_], hash_matches=False):
        entry["scenario_hash"] = corpus.pins[id_]
    return entry


def _all_agree(corpus: Corpus, manifest: Manifest) -> bool:
    checks = (skew.undecided, skew.lost_required, skew.changed_files)
    return not any(check(corpus, manifest) for check in checks)


def _declaring(fields: dict[str, Any], corpus_hash: str) -> dict[str, Any]:
    declared = fields.get("corpus_hash")
    if declared and ":" not in declared:  # the team's harness compares bare hex
        corpus_hash = corpus_hash.partition(":")[2]
    return {**fields, "corpus_hash": corpus_hash}
