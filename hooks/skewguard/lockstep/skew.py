"""The lockstep rules: one pure function for each way in which corpus and manifest can disagree."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from skewguard.base.errors import suggestion
from skewguard.base.findings import Finding
from skewguard.base.hashing import canon
from skewguard.base.patterns import join
from skewguard.base.severities import UNLABELLED, label
from skewguard.base.wording import Fixes, brief, short_hash
from skewguard.config import Suite
from skewguard.lockstep import agreement, sync_fix
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.manifest import CONTESTED, Entry, Manifest, is_blank


class _Skew(NamedTuple):
    """A disagreement over one scenario of the corpus."""

    rule: str
    scenario: str
    problem: str
    detail: str = ""
    needs_value: bool = False  # naming it to `sync` is not enough


def check(
    corpus: Corpus, manifest: Manifest, suite: Suite, folder: str, fixes: Fixes
) -> list[Finding]:
    """`folder` holds the config."""
    entries = list(map(manifest.entries.get, corpus.pins))  # looked up once, for all the rules
    has_others = len(manifest.entries) > len(entries) - entries.count(None)
    skews = _by_scenario(corpus, manifest, entries, suite)
    findings = [
        *(_finding(skew, corpus, suite, fixes) for skew in skews),
        *_unknown_severities(corpus, suite),
        *(_missing_scenarios(corpus, manifest, suite, fixes) if has_others else ()),
        *_changed_files(corpus, manifest, suite, folder, fixes),
    ]
    if not manifest.declares(corpus.hash):
        declared = short_hash(manifest.declared_hash or "no hash")
        message = f"the oracle declares {declared} and the corpus is {short_hash(corpus.hash)}"
        fix = sync_fix.for_all(corpus, manifest, suite, folder, fixes, findings)
        findings.append(
            Finding("corpus-hash-mismatch", message, manifest.path, fix=fix, suite=suite.name)
        )
    return findings


def is_skewed(corpus: Corpus, manifest: Manifest, suite: Suite) -> bool:
    return not manifest.declares(corpus.hash) or bool(check(corpus, manifest, suite, "", Fixes()))


def _by_scenario(
    corpus: Corpus, manifest: Manifest, entries: Sequence[Entry | None], suite: Suite
) -> list[_Skew]:
    """In the corpus's order. One cause gives one finding."""
    found = list(_missing_expectations(corpus, manifest, entries))
    found += _other_expectations(corpus, manifest, {skew.scenario for skew in found})
    if suite.shape.severity:
        found += _other_severities(corpus, entries)
    found += _changed_scenarios(corpus, entries, {skew.scenario for skew in found})
    if len(found) > 1:
        order = {id_: position for position, id_ in enumerate(corpus.pins)}
        found.sort(key=lambda skew: order[skew.scenario])
    return found


def _missing_expectations(
    corpus: Corpus, manifest: Manifest, entries: Sequence[Entry | None]
) -> Iterator[_Skew]:
    needs_expected = manifest.states_expectations
    for id_, entry in zip(corpus.pins, entries, strict=True):
        if entry is None:
            yield _Skew("missing-expectation", id_, f"is in the corpus and not in {manifest.path}")
        elif needs_expected and is_blank(entry.get("expected")):
            problem = f"has an empty expectation in {manifest.path}"
            yield _Skew("missing-expectation", id_, problem, "empty", needs_value=True)


def _other_expectations(
    corpus: Corpus, manifest: Manifest, explained: Collection[str]
) -> Iterator[_Skew]:
    entries = manifest.entries
    for id_, ours in (corpus.expected or {}).items():
        if id_ in explained:
            continue
        theirs = entries[id_].get("expected")
        if not _same(ours, theirs):
            sides = _sides(ours, theirs)
            yield _Skew("expectation-mismatch", id_, f"expects something else ({sides})", sides)


def _other_severities(corpus: Corpus, entries: Sequence[Entry | None]) -> Iterator[_Skew]:
    for (id_, ours), entry in zip(corpus.severities.items(), entries, strict=True):
        if entry is None:
            continue
        theirs = entry.get("severity")
        if ours != theirs and label(ours) != label(theirs):
            sides = _sides(ours, theirs)
            yield _Skew("severity-mismatch", id_, f"has another severity ({sides})", sides)


def _changed_scenarios(
    corpus: Corpus, entries: Sequence[Entry | None], explained: Collection[str]
) -> Iterator[_Skew]:
    for (id_, pin), entry in zip(corpus.pins.items(), entries, strict=True):
        pinned = entry.get("scenario_hash") if entry else None
        if pinned == pin or id_ in explained or agreement.agrees(pinned, pin, hash_matches=True):
            continue
        if pinned == CONTESTED:
            problem = "was changed on both sides of a merge"
            yield _Skew("scenario-changed", id_, problem, "merge conflict")
        else:
            yield _Skew("scenario-changed", id_, "changed since the oracle accepted it")


def _unknown_severities(corpus: Corpus, suite: Suite) -> list[Finding]:
    if not suite.severities or not suite.shape.severity:
        return []
    problems = {}
    for typed in set(corpus.severities.values()):
        if (label(typed) or UNLABELLED) not in suite.severities:
            hint = suggestion(typed or "", suite.severities)
            problems[typed] = f"has {described(typed)}, which is not in corpus.severities{hint}"
    return severity_findings(corpus, suite, problems)


def described(severity: str | None) -> str:
    if severity is None:
        return "no severity"
    return f"the severity {brief(severity)!r}"


def severity_findings(
    corpus: Corpus, suite: Suite, problems: Mapping[str | None, str]
) -> list[Finding]:
    """`problems` are by the severity as typed."""
    if not problems:
        return []
    return [
        about_scenario(corpus, "unknown-severity", id_, problems[typed])._replace(suite=suite.name)
        for id_, typed in corpus.severities.items()
        if typed in problems
    ]


def about_scenario(corpus: Corpus, rule: str, id_: str, problem: str) -> Finding:
    path, line = corpus.paths[id_], corpus.lines[id_]
    return Finding(rule, f"{id_} {problem}", path, line, scenario=id_, detail=problem)


def _missing_scenarios(
    corpus: Corpus, manifest: Manifest, suite: Suite, fixes: Fixes
) -> Iterator[Finding]:
    for id_ in agreement.lost(corpus, manifest):
        verb = "required" if manifest.entries[id_].get("required") else "listed"
        yield Finding(
            "missing-scenario",
            f"{id_} is {verb} by the oracle and is not in the corpus",
            manifest.path,
            fix=sync_fix.for_one(id_, suite, fixes),
            suite=suite.name,
            scenario=id_,
            detail="",
        )


def _changed_files(
    corpus: Corpus, manifest: Manifest, suite: Suite, folder: str, fixes: Fixes
) -> Iterator[Finding]:
    for path in agreement.changed_files(corpus, manifest):
        if path not in corpus.files:
            problem = "is listed by the oracle and is gone from the corpus"
        elif path in manifest.files:
            problem = "differs from its hash in the oracle"
        else:
            problem = "has no hash in the oracle"
        yield Finding(
            "scenario-changed",
            f"{path} {problem}",
            join(folder, path),
            line=1,
            fix=sync_fix.for_one(path, suite, fixes),
            suite=suite.name,
            detail=f"this file {problem}",
        )


def _finding(skew: _Skew, corpus: Corpus, suite: Suite, fixes: Fixes) -> Finding:
    id_ = skew.scenario
    options = []
    if skew.needs_value and not suite.shape.expected:
        options = ["--expect", sync_fix.EXPECT_PLACEHOLDER]
    return Finding(
        skew.rule,
        f"{id_} {skew.problem}",
        corpus.paths[id_],
        corpus.lines[id_],
        fix=sync_fix.for_one(id_, suite, fixes, *options),
        suite=suite.name,
        scenario=id_,
        detail=skew.detail,
    )


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, str):
        return bool(one == other)
    return canon(one) == canon(other)


def _sides(in_corpus: Any, in_oracle: Any) -> str:
    def shown(value: Any) -> str:
        return "none" if value is None else brief(value)

    return f"corpus: {shown(in_corpus)}, oracle: {shown(in_oracle)}"
