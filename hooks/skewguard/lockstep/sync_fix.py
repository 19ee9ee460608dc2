"""The `sync` command that a report prints as the cure."""

import posixpath
from collections.abc import Sequence

from skewguard.base.findings import Finding
from skewguard.base.patterns import relative
from skewguard.base.wording import Fixes
from skewguard.config import Suite
from skewguard.lockstep import agreement
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.manifest import Manifest, is_blank

EXPECT_PLACEHOLDER = "VALUE"
_MOST_IDS, _MOST_NAMES = 8, 40  # in one printed command


def for_one(name: str, suite: Suite, fixes: Fixes, *options: str) -> str:
    return suite.rebuild or fixes.command("sync", [name], *options)


def for_all(
    corpus: Corpus,
    manifest: Manifest,
    suite: Suite,
    folder: str,
    fixes: Fixes,
    findings: Sequence[Finding],
) -> str:
    """One command that accepts all the skew. It names what it accepts."""
    if suite.rebuild:
        return suite.rebuild
    reported = [f.scenario for f in findings if f.scenario and f.scenario in corpus.pins]
    ids = _distinct([*reported, *agreement.undecided(corpus, manifest)])
    names = agreement.changed_files(corpus, manifest) + _ids_or_files(ids, corpus, folder)
    while len(names) > _MOST_NAMES:
        names = _deepest_as_folders(names, corpus)
    lost = agreement.lost(corpus, manifest)
    if lost and awaiting(corpus, manifest):
        lost = []  # one may be the other's old name, and dropping it would lose its expectation
    if len(lost) > _MOST_IDS:
        return fixes.command("sync", _distinct(names), "--prune")
    return fixes.command("sync", _distinct(names + lost))


def _ids_or_files(ids: list[str], corpus: Corpus, folder: str) -> list[str]:
    if len(ids) <= _MOST_IDS:
        return ids
    return sorted(relative(path, folder) for path in {corpus.paths[id_] for id_ in ids})


def awaiting(corpus: Corpus, manifest: Manifest) -> list[str]:
    """The scenarios that have no expectation yet, and hold none themselves."""
    if corpus.expected is not None:
        return []
    entries, can_be_blank = manifest.entries, manifest.states_expectations
    return [
        id_
        for id_ in corpus.pins
        if id_ not in entries or (can_be_blank and is_blank(entries[id_].get("expected")))
    ]


def _deepest_as_folders(names: list[str], corpus: Corpus) -> list[str]:
    deepest = max(name.count("/") for name in names if name not in corpus.pins)

    def shortened(name: str) -> str:
        if name in corpus.pins or name.count("/") < deepest:
            return name
        return posixpath.dirname(name) or "."

    return _distinct([shortened(name) for name in names])


def _distinct(names: list[str]) -> list[str]:
    return list(dict.fromkeys(names))
