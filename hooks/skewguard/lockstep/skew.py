"""Do a corpus and its oracle manifest belong together?"""

import posixpath
from collections.abc import Iterator, Sequence
from typing import Any

from skewguard.base.findings import Finding
from skewguard.base.hashing import canon
from skewguard.base.patterns import join, relative
from skewguard.base.severities import label
from skewguard.base.wording import Fixes, brief, short_hash
from skewguard.config import Suite
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.manifest import CONTESTED, Manifest, is_blank

EXPECT_PLACEHOLDER = "VALUE"
_MOST_IDS, _MOST_FILES = 8, 40  # in one printed command


def agrees(pin: str | None, actual: str | None, hash_matches: bool) -> bool:
    """Without a pin, only the declared hash can vouch for a scenario or a file."""
    return pin.lower() == actual if pin else hash_matches


def changed_files(corpus: Corpus, manifest: Manifest) -> list[str]:
    # A manifest that pins files must pin them all, or a pasted hash would bless a new one.
    vouched = manifest.declares(corpus.hash) and "files" not in manifest.fields
    pins, actual = manifest.files, corpus.files
    return [p for p in sorted({*pins, *actual}) if not agrees(pins.get(p), actual.get(p), vouched)]


def lost_required(corpus: Corpus, manifest: Manifest) -> list[str]:
    entries = manifest.entries
    return sorted(
        id_ for id_ in entries.keys() - corpus.pins.keys() if entries[id_].get("required")
    )


def undecided(corpus: Corpus, manifest: Manifest) -> list[str]:
    """The scenarios that the manifest does not vouch for as they are now."""
    entries, hash_matches = manifest.entries, manifest.declares(corpus.hash)
    return [
        id_
        for id_, pin in corpus.pins.items()
        if id_ not in entries or not agrees(entries[id_].get("scenario_hash"), pin, hash_matches)
    ]


def check(
    corpus: Corpus, manifest: Manifest, suite: Suite, folder: str, fixes: Fixes
) -> list[Finding]:
    """`folder` holds the config."""

    def fix(names: Sequence[str], *options: str) -> str:
        return suite.rebuild or fixes.command("sync", names, *options)

    findings = []
    expect = () if suite.shape.expected else ("--expect", EXPECT_PLACEHOLDER)
    for rule, id_, message, detail in _scenario_skew(corpus, manifest, suite):
        is_open = rule == "missing-expectation" and id_ in manifest.entries
        command = fix([id_], *(expect if is_open else ()))
        path, line = corpus.paths[id_], corpus.lines[id_]
        findings.append(
            Finding(rule, f"{id_} {message}", path, line, command, suite.name, id_, detail)
        )
    for id_ in lost_required(corpus, manifest):
        message = f"{id_} is required by the oracle and is not in the corpus"
        findings.append(
            Finding("missing-scenario", message, manifest.path, 0, fix([id_]), suite.name, id_, "")
        )
    for path in changed_files(corpus, manifest):
        if path not in corpus.files:
            detail = "is pinned by the oracle and is gone from the corpus"
        else:
            detail = "differs from its pin" if path in manifest.files else "has no pin"
        findings.append(
            Finding(
                "scenario-changed",
                f"{path} {detail}",
                join(folder, path),
                1,
                fix([path]),
                suite.name,
                None,
                f"this file {detail}",
            )
        )
    if not manifest.declares(corpus.hash):
        declared = short_hash(manifest.declared_hash or "no hash")
        message = f"the oracle declares {declared} and the corpus is {short_hash(corpus.hash)}"
        command = sync_command(corpus, manifest, suite, folder, fixes, findings)
        findings.append(
            Finding("corpus-hash-mismatch", message, manifest.path, 0, command, suite.name)
        )
    return findings


def is_skewed(corpus: Corpus, manifest: Manifest, suite: Suite) -> bool:
    return not manifest.declares(corpus.hash) or bool(check(corpus, manifest, suite, "", Fixes()))


def _scenario_skew(
    corpus: Corpus, manifest: Manifest, suite: Suite
) -> Iterator[tuple[str, str, str, str]]:
    """The rule, id, message and detail of each disagreement over a scenario of the corpus."""
    entries, needs_expected = manifest.entries, manifest.states_expectations
    severities = corpus.severities if suite.shape.severity else None
    for id_, pin in corpus.pins.items():
        entry = entries.get(id_)
        if entry is None:
            yield "missing-expectation", id_, f"is in the corpus and not in {manifest.path}", ""
            continue
        explained = False
        if needs_expected and is_blank(entry.get("expected")):
            explained = True
            yield (
                "missing-expectation",
                id_,
                f"has an empty expectation in {manifest.path}",
                "empty",
            )
        elif corpus.expected is not None and not _same(corpus.expected[id_], entry.get("expected")):
            explained = True
            sides = _sides(corpus.expected[id_], entry.get("expected"))
            yield "expectation-mismatch", id_, f"expects something else ({sides})", sides
        if severities is not None:
            ours, theirs = severities[id_], entry.get("severity")
            if ours != theirs and label(ours) != label(theirs):
                explained = True
                sides = _sides(ours, theirs)
                yield "severity-mismatch", id_, f"has another severity ({sides})", sides
        pinned = entry.get("scenario_hash")
        if pinned != pin and not explained and not agrees(pinned, pin, hash_matches=True):
            if pinned == CONTESTED:
                yield (
                    "scenario-changed",
                    id_,
                    "was changed on both sides of a merge",
                    "merge conflict",
                )
            else:
                yield "scenario-changed", id_, "changed since the oracle pinned it", ""


def _same(one: Any, other: Any) -> bool:
    return bool(one == other) if isinstance(one, str) else canon(one) == canon(other)


def _sides(in_corpus: Any, in_oracle: Any) -> str:
    ours, theirs = ("none" if side is None else brief(side) for side in (in_corpus, in_oracle))
    return f"corpus: {ours}, oracle: {theirs}"


def sync_command(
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
    named = (finding.scenario for finding in findings if finding.scenario)
    ids = [
        *dict.fromkeys(
            [*(id_ for id_ in named if id_ in corpus.pins), *undecided(corpus, manifest)]
        )
    ]
    lost = lost_required(corpus, manifest)
    names = changed_files(corpus, manifest)
    if len(ids) <= _MOST_IDS:
        names += ids
    else:
        names += sorted(relative(path, folder) for path in {corpus.paths[id_] for id_ in ids})
    while len(names) > _MOST_FILES:
        deepest = max(name.count("/") for name in names if name not in corpus.pins)
        names = [
            name
            if name in corpus.pins or name.count("/") < deepest
            else posixpath.dirname(name) or "."
            for name in names
        ]
        names = list(dict.fromkeys(names))
    if len(lost) > _MOST_IDS:
        return fixes.command("sync", list(dict.fromkeys(names)), "--prune")
    return fixes.command("sync", list(dict.fromkeys(names + lost)))
