"""How each scenario stands on its current results, whichever files hold them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from skewguard.base.errors import place
from skewguard.base.findings import Finding
from skewguard.base.wording import count
from skewguard.gate.runs import FAILED, Outcome, Result, Run, worst
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.skew import about_scenario

_NO_VERDICT = {
    "unscored": ("unscored-result", "ran, and nothing judged it"),
    "foreign": ("wrong-subject", "was not answered by the system under test"),
}
_Row = tuple[Run, Result]


class Coverage(NamedTuple):
    outcomes: dict[str, Outcome]  # of each scenario that has any current result
    short: dict[str, str]  # those with too few attempts, and how many they have
    unfinished: set[str]  # those that only an unfinished run completes
    flaky: list[str]
    findings: list[Finding]


def cover(runs: Sequence[Run], corpus: Corpus, attempts: int | None = None) -> Coverage:
    """`runs` hold only current results. `attempts` is `gate.attempts`."""
    rows_by_id: dict[str, list[_Row]] = defaultdict(list)
    for run in runs:
        for result in run.results:
            rows_by_id[result.scenario].append((run, result))
    coverage = Coverage({}, {}, set(), [], [])
    for id_ in [id_ for id_ in rows_by_id if id_ not in corpus.pins]:
        coverage.findings.append(_unknown(*rows_by_id.pop(id_)[0], corpus))
    needed = _Needed(_usual_attempts(runs, attempts), attempts or 1)
    for id_, rows in rows_by_id.items():
        run, result = rows[0]
        if len(rows) == needed.usually == 1 and _stands_alone(run, result):
            coverage.outcomes[id_] = result.outcome  # nearly always, and ten times as quick
        else:
            _add(coverage, id_, rows, needed)
    coverage.flaky.sort()
    return coverage


def missing(coverage: Coverage, corpus: Corpus, explained: Mapping[str, str] = {}) -> list[Finding]:
    """`explained` are the scenarios whose results are out of date."""
    findings = []
    for id_ in corpus.pins:
        if id_ in coverage.short or (id_ not in coverage.outcomes and id_ not in explained):
            detail = coverage.short.get(id_, "")
            finding = about_scenario(corpus, "missing-result", id_, f"has {detail or 'no result'}")
            findings.append(finding._replace(detail=detail))
    return findings


class _Needed(NamedTuple):
    """Attempts at each variant of a scenario."""

    usually: int
    at_least: int  # even where a test declares fewer

    def of(self, result: Result) -> int:
        return max(result.own_attempts or self.usually, self.at_least)


def _usual_attempts(runs: Sequence[Run], configured: int | None) -> int:
    declared = [run.attempts for run in runs if run.attempts and run.results]
    if configured or declared:
        return max([configured or 1, *declared])
    return _most_attempts([run for run in runs if run.numbers_attempts])


def _most_attempts(runs: Sequence[Run]) -> int:
    attempts = {
        (result.scenario, result.variant, result.attempt)
        for run in runs
        for result in run.results
        if not result.own_attempts
    }
    return max(Counter((id_, variant) for id_, variant, _ in attempts).values(), default=1)


def _stands_alone(run: Run, result: Result) -> bool:
    return not (run.unfinished or result.own_attempts or result.outcome in _NO_VERDICT)


def _add(coverage: Coverage, id_: str, rows: list[_Row], needed: _Needed) -> None:
    finished = [(run, result) for run, result in rows if not run.unfinished]
    attempts = _by_attempt(finished)
    coverage.findings.extend(_duplicates(attempts))
    coverage.findings.extend(_without_verdict(finished))
    outcomes = [outcome for attempt in attempts for outcome in _of_attempt(attempt)]
    if shortfall := _shortfall(rows, needed):
        coverage.short[id_] = shortfall
    elif not finished or _shortfall(finished, needed):
        coverage.unfinished.add(id_)
    outcomes += _of_unfinished(rows, is_covered=bool(finished))
    coverage.outcomes[id_] = worst(outcomes)
    if coverage.outcomes[id_] != "pass" and _is_flaky(attempts):
        coverage.flaky.append(id_)


def _of_unfinished(rows: list[_Row], is_covered: bool) -> list[Outcome]:
    """Once a finished run has covered the scenario, only their failures stand."""
    outcomes = [result.outcome for run, result in rows if run.unfinished]
    if is_covered:
        return [outcome for outcome in outcomes if outcome in FAILED]
    return outcomes


def _by_attempt(rows: list[_Row]) -> list[list[_Row]]:
    attempts = defaultdict(list)
    for run, result in rows:
        attempts[result.variant, result.attempt].append((run, result))
    return list(attempts.values())


def _of_attempt(rows: list[_Row]) -> list[Outcome]:
    """An error gives way to a top-up's verdict."""
    outcomes = [result.outcome for _, result in rows]
    if any(run.is_top_up and result.outcome in ("pass", "fail") for run, result in rows):
        return [outcome for outcome in outcomes if outcome != "error"]
    return outcomes


def _is_flaky(attempts: list[list[_Row]]) -> bool:
    """Two tests of one scenario may differ. An attempt that has no number is a test's name."""
    by_test = defaultdict(set)
    for rows in attempts:
        _, result = rows[0]
        name = "" if result.attempt.isdecimal() else result.attempt
        by_test[result.variant, name].update(_of_attempt(rows))
    return any("pass" in outcomes and len(outcomes) > 1 for outcomes in by_test.values())


def _shortfall(rows: list[_Row], needed: _Needed) -> str | None:
    attempts = defaultdict(set)
    for _, result in rows:
        attempts[result.variant].add(result.attempt)
    for _, result in rows:
        if len(attempts[result.variant]) < needed.of(result):
            return f"{len(attempts[result.variant])} of {count(needed.of(result), 'attempt')}"
    return None


def _duplicates(attempts: list[list[_Row]]) -> Iterator[Finding]:
    """A top-up may repeat what another file has. Nothing else may."""
    for rows in attempts:
        first_places: dict[str | None, str] = {}
        for run, result in rows:
            source = run.path if run.is_top_up else None
            if source in first_places:
                detail = result.cause or f"the first is in {first_places[source]}"
                problem = f"has two results for one attempt; {detail}"
                yield _at_result(run, result, "duplicate-result", problem, detail)
                return
            first_places[source] = place(run.path, result.line)


def _without_verdict(rows: list[_Row]) -> Iterator[Finding]:
    firsts = {result.outcome: (run, result) for run, result in reversed(rows)}
    for outcome, (run, result) in firsts.items():
        if outcome in _NO_VERDICT:
            rule, problem = _NO_VERDICT[outcome]
            if result.cause:
                problem += f": {result.cause}"
            yield _at_result(run, result, rule, problem, result.cause or "")


def _unknown(run: Run, result: Result, corpus: Corpus) -> Finding:
    shown = result._replace(scenario=_without_text(result.scenario, corpus))
    return _at_result(run, shown, "unknown-result", "has a result and is not in the corpus", "")


def _without_text(name: str, corpus: Corpus) -> str:
    """What a harness took for an id may be a prompt, or an id that pytest joined to one."""
    for dash in reversed([match.start() for match in re.finditer("-", name[:200])]):
        if name[:dash] in corpus.pins:
            return f"{name[:dash]}-… ({len(name):,} characters)"
    if re.fullmatch(r"[!-~]{1,48}", name):
        return name
    return f"({len(name):,} characters)"


def _at_result(run: Run, result: Result, rule: str, problem: str, detail: str) -> Finding:
    id_ = result.scenario
    return Finding(rule, f"{id_} {problem}", run.path, result.line, scenario=id_, detail=detail)
