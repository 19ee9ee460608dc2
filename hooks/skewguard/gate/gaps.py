"""Finds what running some scenarios would cure."""

from collections.abc import Iterator, Mapping, Sequence, Set

from skewguard.base.findings import Finding
from skewguard.gate import integrity
from skewguard.gate.controls import DISCOUNTED
from skewguard.gate.integrity import Coverage
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.skew import about_scenario
from skewguard.results.staleness import Stored


def among(files: Sequence[Stored], coverage: Coverage, corpus: Corpus) -> list[Finding]:
    unscored = [gap for gap in coverage.unscored.values() if gap.detail != DISCOUNTED]
    if len(coverage.outcomes) == len(corpus.pins) and not coverage.short:
        return unscored
    uncovered = corpus.pins.keys() - coverage.outcomes.keys()
    # A run that broke off displaces what older files have, stale or not.
    cut_short = {
        result.scenario for file in files if file.part.unfinished for result in file.current
    }
    displaced = cut_short.union(*(file.unanswered for file in files)) & uncovered
    stale = {
        id_: file
        for file in sorted(files, key=lambda file: file.part.grading_time)
        for id_ in file.stale
        if id_ in uncovered and id_ not in displaced
    }
    lacking = uncovered | coverage.short.keys()
    found = [*_stale(stale, corpus), *aborted(files, lacking, corpus), *unscored]
    is_misread = not (coverage.outcomes or stale or cut_short & uncovered)
    if is_misread and any(file.current for file in files):
        return found  # no result names a scenario, so no run would help
    return found + integrity.missing(corpus, coverage, stale.keys() | (cut_short & uncovered))


def _stale(files: Mapping[str, Stored], corpus: Corpus) -> list[Finding]:
    """One finding for each change that voids files, and one for each scenario whose key changed."""
    by_cause: dict[str, Finding] = {}
    by_scenario = []
    for id_, file in files.items():
        if file.void:
            by_cause.setdefault(file.void, file.part.finding("stale-results", file.void))
        else:
            problem = f"has no current result: {file.stale[id_]}"
            finding = about_scenario(corpus, "stale-results", id_, problem)
            by_scenario.append(finding._replace(detail=file.stale[id_]))
    return [*by_cause.values(), *by_scenario]


def aborted(files: Sequence[Stored], lacking: Set[str], corpus: Corpus) -> Iterator[Finding]:
    """An unfinished run is a finding until what it was asked for has results."""
    for file in files:
        if why := not file.void and file.part.unfinished:
            asked = {*file.unanswered, *(result.scenario for result in file.current)}
            if not lacking.isdisjoint(asked & corpus.pins.keys() or lacking):
                yield file.part.finding("aborted-run", f"the run did not finish: {why}")
