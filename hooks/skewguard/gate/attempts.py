"""Counts each scenario's attempts and failures, by one scorer or by all."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

from skewguard.base.wording import brief, some
from skewguard.gate import intervals
from skewguard.gate.integrity import Coverage, batch
from skewguard.gate.intervals import Record
from skewguard.results.table import FAILED, WHOLE, Outcome, Result, worst

_NO_PASS = (*FAILED, "error", "unscored", "foreign")

Lost = Callable[[str, str | None], Record]
"""A scenario's record, by one scorer or by all, in the runs that a whole run replaced."""


class Attempts:
    """The attempts at these scenarios. One without a result has failed its one attempt."""

    def __init__(
        self,
        coverage: Coverage,
        ids: Collection[str],
        *,
        forgives_errors: bool = False,
        lost: Lost | None = None,
    ) -> None:
        """With `forgives_errors`, only a failure counts against a scenario, and no error or gap."""
        self._coverage, self._ids, self._forgives = coverage, ids, forgives_errors
        self._lost = lost
        self._bad = FAILED if forgives_errors else _NO_PASS
        self._not_passed: dict[str | None, Mapping[str, str]] = {}
        self._records: dict[str | None, dict[str, Record]] = {}
        self._pooled: dict[str | None, dict[str, Record]] = {}

    def not_passed(self, scorer: str | None = None) -> Mapping[str, str]:
        """The outcome of each scenario that did not pass every attempt."""
        if scorer not in self._not_passed:
            outcomes = self._coverage.outcomes
            found: dict[str, str] = {id_: own for id_, own in outcomes.items() if own in self._bad}
            if scorer:
                records = self.records(scorer).items()
                found = {id_: "fail" for id_, (failed, _) in records if failed}
            elif len(outcomes) < len(self._ids):
                lacking = set(self._ids).difference(outcomes)
                if self._forgives:
                    lacking &= self._coverage.earlier.keys()
                found |= dict.fromkeys(lacking, "incomplete")
            self._not_passed[scorer] = found
        return self._not_passed[scorer]

    def records(self, scorer: str | None = None) -> Mapping[str, Record]:
        if scorer not in self._records:
            results, earlier = self._coverage.results, self._coverage.earlier
            records: dict[str, Record] = {}
            for id_ in self._ids:
                own = results.get(id_, ())
                if len(own) == 1 and not scorer and id_ not in earlier:  # nearly always
                    records[id_] = (own[0].outcome in self._bad) + 0, 1
                else:
                    records[id_] = self._record(own, earlier.get(id_, ()), scorer)
            self._records[scorer] = records
        return self._records[scorer]

    def _record(
        self, results: Sequence[Result], earlier: Sequence[Result], scorer: str | None
    ) -> Record:
        """An attempt passes if each test of the scenario did. Earlier failures displace passes."""
        has_failed: dict[object, bool] = {}
        for result in results:
            if outcome := grade(result, scorer):
                attempt = _attempt(result)
                has_failed[attempt] = has_failed.get(attempt) or outcome in self._bad
        failed = sum(has_failed.values())
        if earlier:
            by_run = Counter(one.run for one in earlier if grade(one, scorer) in FAILED)
            failed = max([failed, *by_run.values()])
        if not (has_failed or failed):
            return int(not self._forgives), 1
        return failed, max(len(has_failed), failed)

    @property
    def rate(self) -> float:
        """The share of a scenario's attempts that passed, averaged over the scenarios."""
        return intervals.rate(Counter(self.records().values()))[0]

    @cached_property
    def newest(self) -> "Attempts | None":
        """Those of each scenario's newest run alone. None unless a run was added to others."""
        if not any(run.manifest and run.manifest.adds for run in self._coverage.runs):
            return None
        latest: list[Result] = []
        for results in self._coverage.results.values():
            number = max(result.run.number for result in results)
            latest += (result for result in results if result.run.number == number)
        return Attempts(Coverage(latest), self._ids, forgives_errors=self._forgives)

    def with_lost(self, scorer: str | None = None) -> Mapping[str, Record] | None:
        """The records with the attempts that a rerun replaced. None if it replaced none."""
        if self._lost is None:
            return None
        if scorer not in self._pooled:
            self._pooled[scorer] = pooled = {}
            for id_, (failed, made) in self.records(scorer).items():
                lost = self._lost(id_, scorer)
                pooled[id_] = failed + lost[0], made + lost[1]
        return self._pooled[scorer]

    def described(self, id_: str) -> str:
        """Says which scorers did not pass a scenario, and in how many attempts."""
        results, earlier = self._coverage.results.get(id_, ()), self._coverage.earlier.get(id_, ())
        if len(results) == 1 and not earlier and results[0].grades.keys() == {WHOLE}:
            return results[0].cause or ""
        failing = defaultdict(list)
        for result in (*results, *earlier):
            for scorer, outcome in result.grades.items():
                failing[outcome in FAILED and result.outcome in FAILED].append(scorer)
        scorers = [brief(name) for name in dict.fromkeys(failing[True]) if name]
        failed, made = self._record(results, earlier, None)
        parts = [some(scorers), f"in {failed:,} of {made:,} attempts" if made > 1 else ""]
        causes = dict.fromkeys(
            f"({one.cause})" for one in results if one.cause and one.outcome != "pass"
        )
        is_earlier = earlier and worst(result.outcome for result in results) not in FAILED
        return " ".join(
            filter(None, [*parts, *causes, "(in an earlier run)" if is_earlier else ""])
        )


def grade(result: Result, scorer: str | None) -> Outcome | None:
    """None if that scorer did not judge this attempt.

    An error leaves every scorer without a pass.
    """
    if scorer is None:
        return result.outcome
    if scorer in result.grades:
        return result.grades[scorer]
    return "error" if result.outcome in ("error", "failed-error") else None


def _attempt(result: Result) -> object:
    run = result.run
    is_a_test = not (run.numbers_attempts or result.attempt.isdecimal())
    return run if run.unfinished else batch(result), "" if is_a_test else result.attempt
