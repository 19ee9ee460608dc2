"""The integrity half of the verdict: has each scenario a current result, and only its own?"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set

from skewguard.base.errors import place
from skewguard.base.findings import Finding
from skewguard.base.wording import count
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.skew import about_scenario
from skewguard.results.table import FAILED, Outcome, Result, Run, worst

JUDGED = ("pass", *FAILED)
_NO_VERDICT = {
    "unscored": ("unscored-result", "ran, and nothing judged it"),
    "foreign": ("wrong-subject", "was not answered by the system under test"),
}


class Coverage:
    """How each scenario stands on these results, whichever files hold them."""

    def __init__(
        self, results: Sequence[Result], attempts: int | None = None, earlier: Iterable[Result] = ()
    ) -> None:
        """`attempts` is `gate.attempts`, and `earlier` are failures that runs took over."""
        self.outcomes: dict[str, Outcome] = {}  # of each scenario that has any result
        self.short: dict[str, str] = {}  # those with too few attempts, and how many they have
        self.unfinished: set[str] = set()  # those that only an unfinished run completes
        self.flaky: list[str] = []
        self.findings: list[Finding] = []
        self._made: set[int] = set()  # the numbers of attempts that scenarios have
        self.runs = {result.run for result in results}
        self.results = _by_scenario(results)  # those that stand
        self.earlier = _by_scenario(earlier)
        self._usual, self._least = _usual_attempts(self.runs, results, attempts), attempts or 1
        for id_, own in self.results.items():
            if len(own) == self._usual == 1 and _stands_alone(own[0]):
                self.outcomes[id_] = own[0].outcome  # nearly always, and ten times as quick
                self._made.add(1)
            else:
                self._add(id_, own)
        for id_ in self.earlier.keys() & self.outcomes.keys():
            self.outcomes[id_] = worst([self.outcomes[id_], "fail"])
        self.flaky.sort()

    @property
    def attempts(self) -> int:
        """The least that any scenario has."""
        return min(self._made, default=0)

    def _add(self, id_: str, results: list[Result]) -> None:
        finished = [result for result in results if not result.run.unfinished]
        standing = _without_replaced_errors(finished)
        self.findings += [*_duplicates(finished), *_without_verdict(finished)]
        made, shortfall = self._counted(standing)
        self._made.add(made)
        if len(finished) < len(results) and (shortfall or not finished):
            _, shortfall = self._counted(results)
            if not shortfall:
                self.unfinished.add(id_)
        if shortfall:
            self.short[id_] = shortfall
        # Once a finished run has covered it, an unfinished one adds only its verdicts. Its failures
        # without its passes would pull a rate down.
        others = [r for r in results if r.run.unfinished and (not finished or r.outcome in JUDGED)]
        self.results[id_] = standing + others
        self.outcomes[id_] = worst(result.outcome for result in self.results[id_])
        if self.outcomes[id_] != "pass" and is_flaky(standing):
            self.flaky.append(id_)

    def _counted(self, results: list[Result]) -> tuple[int, str | None]:
        """The attempts of the variant that has fewest, and the shortfall if there is one."""
        attempts = defaultdict(set)
        for result in results:
            attempts[result.variant].add((batch(result), result.attempt))
        least = min(map(len, attempts.values()), default=0)
        for result in results:
            made = len(attempts[result.variant])
            if made < (result.own_attempts or self._usual) or made < self._least:
                needed = max(result.own_attempts or self._usual, self._least)
                return least, f"{made} of {count(needed, 'attempt')}"
        return least, None

    @property
    def with_errors(self) -> set[str]:
        """Beside a failure, an error matters only among numbered attempts, which make a rate."""
        return {
            id_
            for id_, outcome in self.outcomes.items()
            if outcome == "error" or (outcome in FAILED and _has_errored_attempt(self.results[id_]))
        }

    def wanted(self, corpus: Corpus) -> list[str]:
        """What a top-up runs: no current result, too few attempts, or errors."""
        lacking = {*self.short, *self.unfinished, *self.with_errors}
        return [id_ for id_ in corpus.pins if id_ not in self.outcomes or id_ in lacking]


def _has_errored_attempt(results: Sequence[Result]) -> bool:
    return len(results) > 1 and any(r.outcome == "error" and r.attempt.isdecimal() for r in results)


def _by_scenario(results: Iterable[Result]) -> dict[str, list[Result]]:
    found: dict[str, list[Result]] = {}
    for result in results:
        found.setdefault(result.scenario, []).append(result)
    return found


def batch(result: Result) -> str:
    """Names the run if its attempts come on top of the others. A top-up adds no named test."""
    manifest = result.run.manifest
    if manifest and (manifest.adds or (manifest.top_up and result.attempt.isdecimal())):
        return manifest.id
    return ""


def _usual_attempts(runs: Set[Run], results: Sequence[Result], configured: int | None) -> int:
    """As many as are declared, or else the most that any scenario has where they are numbered."""
    declared = [run.attempts for run in runs if run.attempts]
    if configured or declared or not any(run.numbers_attempts for run in runs):
        return max([configured or 1, *declared])
    attempts = {
        (result.scenario, result.variant, result.attempt)
        for result in results
        if result.run.numbers_attempts and not result.own_attempts
    }
    return max(Counter((id_, variant) for id_, variant, _ in attempts).values(), default=1)


def _stands_alone(result: Result) -> bool:
    return not (result.run.unfinished or result.own_attempts or result.outcome in _NO_VERDICT)


def _without_replaced_errors(results: list[Result]) -> list[Result]:
    """An error gives way to a later top-up's verdict on the same attempt."""
    if all(result.outcome != "error" for result in results):
        return results
    judged: dict[tuple[str, str], int] = {}
    for result in sorted(results, key=lambda result: result.run.number):
        if result.run.is_top_up and result.outcome in ("pass", "fail"):
            judged[result.variant, result.attempt] = result.run.number
    return [
        result
        for result in results
        if result.outcome != "error"
        or judged.get((result.variant, result.attempt), -1) < result.run.number
    ]


def is_flaky(results: list[Result]) -> bool:
    """Two tests of one scenario may differ. An attempt that has no number is a test's name."""
    by_test = defaultdict(set)
    for result in results:
        name = "" if result.attempt.isdecimal() else result.attempt
        by_test[result.variant, name].add(result.outcome)
    return any("pass" in outcomes and len(outcomes) > 1 for outcomes in by_test.values())


def _duplicates(results: list[Result]) -> Iterator[Finding]:
    """Only a top-up or an added run may repeat what another file has."""
    firsts: dict[object, Result] = {}
    for result in results:
        source = result.run if result.run.is_top_up else batch(result)
        first = firsts.setdefault((source, result.variant, result.attempt), result)
        if first is not result:
            detail = result.cause or f"the first is in {place(first.run.path, first.line)}"
            yield at(
                result, "duplicate-result", f"has two results for one attempt; {detail}", detail
            )
            return


def _without_verdict(results: list[Result]) -> Iterator[Finding]:
    firsts = {r.outcome: r for r in reversed(results) if r.outcome in _NO_VERDICT}
    for outcome, result in firsts.items():
        rule, problem = _NO_VERDICT[outcome]
        cause = result.cause or ""
        yield at(result, rule, f"{problem}: {cause}" if cause else problem, cause)


def at(result: Result, rule: str, problem: str, detail: str, shown: str = "") -> Finding:
    id_, path = shown or result.scenario, result.run.path
    return Finding(rule, f"{id_} {problem}", path, result.line, scenario=id_, detail=detail)


def unknown(results: Iterable[Result], corpus: Corpus) -> list[Finding]:
    """Finds the results that name no scenario."""
    firsts: dict[str, Result] = {}
    for result in results:
        if result.scenario not in corpus.pins:
            firsts.setdefault(result.scenario, result)
    problem = "has a result and is not in the corpus"
    return [
        at(result, "unknown-result", problem, "", _without_text(name, corpus))
        for name, result in firsts.items()
    ]


def _without_text(name: str, corpus: Corpus) -> str:
    """What a harness took for an id may be a prompt, or an id that pytest joined to one."""
    for dash in reversed([match.start() for match in re.finditer("-", name[:200])]):
        if name[:dash] in corpus.pins:
            return f"{name[:dash]}-… ({len(name):,} characters)"
    if re.fullmatch(r"[!-~]{1,48}", name):
        return name
    return f"({len(name):,} characters)"


def gaps(runs: Sequence[Run], coverage: Coverage, corpus: Corpus) -> list[Finding]:
    """Finds what running some scenarios would cure."""
    if len(coverage.outcomes) == len(corpus.pins) and not (coverage.short or coverage.unfinished):
        return []
    uncovered = corpus.pins.keys() - coverage.outcomes.keys()
    stale = {
        r.scenario: r
        for run in runs
        for r in run.results
        if r.stale
        and (r.scenario in uncovered or (r.scenario in run.noted and r.scenario in coverage.short))
    }
    lacking = {*uncovered, *coverage.unfinished, *coverage.short}
    found = [*_stale(stale.values(), corpus), *aborted(runs, lacking, corpus)]
    if not coverage.outcomes and not stale and any(run.current for run in runs):
        return found  # no result names a scenario: the ids are misread, and no run would help
    for id_ in corpus.pins:
        if (id_ in coverage.short and id_ not in stale) or (id_ in uncovered and id_ not in stale):
            detail = coverage.short.get(id_, "")
            finding = about_scenario(corpus, "missing-result", id_, f"has {detail or 'no result'}")
            found.append(finding._replace(detail=detail))
    return found


def _stale(results: Iterable[Result], corpus: Corpus) -> list[Finding]:
    """One finding for each change that voids files, and one for each scenario whose key changed."""
    by_cause: dict[str, Finding] = {}
    by_scenario = []
    for result in results:
        if void := result.run.void:
            by_cause.setdefault(void, result.run.finding("stale-results", void))
        else:
            problem = f"has no current result: {result.stale}"
            finding = about_scenario(corpus, "stale-results", result.scenario, problem)
            by_scenario.append(finding._replace(detail=result.stale))
    return [*by_cause.values(), *by_scenario]


def aborted(runs: Sequence[Run], lacking: Set[str], corpus: Corpus) -> Iterator[Finding]:
    """An unfinished run counts against the gate until finished ones cover its scenarios."""
    for run in runs:
        if run.unfinished:
            own = {result.scenario for result in run.results} & corpus.pins.keys()
            if not lacking.isdisjoint(own or lacking):
                yield run.finding("aborted-run", f"the run did not finish: {run.unfinished}")
