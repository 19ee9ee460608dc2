"""The integrity half of the verdict: has each scenario a current result, and only its own?"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skewguard.base.findings import Finding
from skewguard.config import Gate
from skewguard.gate import coverage, currency, echo, subjects
from skewguard.gate.coverage import Coverage
from skewguard.gate.currency import Sorted, Today
from skewguard.gate.runs import Run
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.skew import about_scenario


class Assessment(NamedTuple):
    findings: list[Finding]  # that no top-up would cure
    gaps: list[Finding]  # that running the scenarios would
    coverage: Coverage
    runs: list[Run]  # those in use, with their current results
    unused: list[str]
    cross_checked: list[str]

    def wanted(self, corpus: Corpus) -> list[str]:
        """What a top-up runs: no current result, too few attempts, or errors and no failure."""
        outcomes = self.coverage.outcomes
        lacking = {*self.coverage.short, *self.coverage.unfinished}
        return [
            id_ for id_ in corpus.pins if outcomes.get(id_, "error") == "error" or id_ in lacking
        ]

    def carried_over(self, today: Today) -> int:
        fresh = set()
        for run in filter(today.has_hashes_of, self.runs):
            carried = run.binding.carried_over if run.binding else ()
            fresh |= {result.scenario for result in run.results}.difference(carried)
        return len(today.corpus.pins.keys() - fresh)


def assess(
    runs: Sequence[Run], today: Today, gate: Gate, originals: echo.Originals, subject: str | None
) -> Assessment:
    files = [currency.sort(run, today) for run in runs]
    used = [file.run for file in files if not file.is_unused]
    covered = coverage.cover(used, today.corpus, gate.attempts)
    cross_check = echo.check(used, originals, gate.echo)
    findings = [
        *(finding for run in runs for finding in currency.faults(run, today)),
        *subjects.check(used, subject),
        *covered.findings,
        *cross_check.findings,
    ]
    unused = [file.run.path for file in files if file.is_unused]
    gaps = _gaps(files, covered, today.corpus)
    return Assessment(findings, gaps, covered, used, unused, cross_check.checked)


def _gaps(files: Sequence[Sorted], covered: Coverage, corpus: Corpus) -> list[Finding]:
    outdated = {id_: why for file in files for id_, why in file.outdated.items()}
    gaps = [*_stale(files, covered, corpus), *_aborted(files, covered, corpus)]
    names_no_scenario = covered.findings and not covered.outcomes and not outdated
    if names_no_scenario:  # the ids are misread, and no run would help
        return gaps
    return gaps + coverage.missing(covered, corpus, outdated)


def _stale(files: Sequence[Sorted], covered: Coverage, corpus: Corpus) -> list[Finding]:
    """One finding for each scenario whose key changed, and one for each change that voids files."""
    by_cause: dict[str, Finding] = {}
    by_scenario: dict[str, Finding] = {}
    for file in files:
        lacking = [id_ for id_ in file.outdated if id_ not in covered.outcomes]
        if lacking and file.void:
            by_cause.setdefault(file.void, currency.about(file.run, "stale-results", file.void))
            continue
        for id_ in lacking:
            why = file.outdated[id_]
            finding = about_scenario(corpus, "stale-results", id_, f"has no current result: {why}")
            by_scenario[id_] = finding._replace(detail=why)
    return [*by_cause.values(), *by_scenario.values()]


def _aborted(files: Sequence[Sorted], covered: Coverage, corpus: Corpus) -> Iterator[Finding]:
    """An unfinished run counts against the gate until finished ones cover its scenarios."""
    unfinished = [file for file in files if file.run.unfinished]
    if not unfinished:
        return
    uncovered = (corpus.pins.keys() - covered.outcomes.keys()) | covered.unfinished
    uncovered.update(covered.short)
    for file in unfinished:
        own = {*file.outdated, *(result.scenario for result in file.run.results)}
        if not uncovered.isdisjoint(own & corpus.pins.keys() or uncovered):
            problem = f"the run did not finish: {file.run.unfinished}"
            yield currency.about(file.run, "aborted-run", problem)
