"""A suite's verdict on its stored results, before a change and after it."""

from typing import Any, NamedTuple

from skewguard.base.errors import CannotCheck
from skewguard.base.verdict import Baseline, Scores, Standing
from skewguard.base.wording import percent, some
from skewguard.gate import baselines, comparison, results_files, stored_results
from skewguard.gate.stored_results import StoredResults
from skewguard.lockstep.suite_state import SuiteState

_NONE = "no stored results"


class _Judged(NamedTuple):
    safety: str
    why: str = ""
    scores: Scores | None = None
    stored: StoredResults | None = None

    def __str__(self) -> str:
        if self.scores:
            return f"{self.safety} at {percent(self.scores.overall.rate)}"
        return f"{self.safety} ({self.why})" if self.why else self.safety

    def as_json(self) -> dict[str, Any]:
        safety = None if self.safety == _NONE else self.safety
        return {"safety": safety, "score": self.scores and self.scores.overall.rate}


class VerdictChange(NamedTuple):
    before: _Judged
    after: _Judged
    baseline: Baseline | None

    @property
    def has_moved(self) -> bool:
        baseline = self.baseline
        has_flips = baseline is not None and bool(baseline.newly_failing or baseline.newly_passing)
        return has_flips or str(self.before) != str(self.after)

    def sentences(self, suite: str) -> list[str]:
        if not self.has_moved:
            return (
                []
                if self.after.safety == _NONE
                else [f"The verdict of {suite} stays {self.after}."]
            )
        if not self.baseline or not self.after.scores:
            return [f"The verdict of {suite} goes from {self.before} to {self.after}."]
        was, now = self.before.safety, self.after.safety
        move = f"stays {now}" if was == now else f"goes from {was} to {now}"
        said = [
            f"The verdict of {suite} {move}.",
            self.baseline.explained(self.after.scores.overall.rate),
            *_listed("Newly passing", self.baseline.newly_passing),
            *_listed("Newly failing", self.baseline.newly_failing),
        ]
        return [" ".join(said)]

    def as_json(self) -> dict[str, Any]:
        return {
            "before": self.before.as_json(),
            "after": self.after.as_json(),
            "baseline": self.baseline and self.baseline.as_json(),
        }


def _listed(title: str, rows: list[Standing]) -> list[str]:
    if not rows:
        return []
    return [f"{title}: {some([f'{row.scenario} ({row.severity})' for row in rows])}."]


def between(old: SuiteState | None, new: SuiteState | None) -> VerdictChange:
    before, after = _judged(old), _judged(new)
    if not (old and new and before.stored and after.stored):
        return VerdictChange(before, after, None)
    earlier, outcomes = (
        baselines.of_stored(old, before.stored, new),
        after.stored.assessment.coverage.outcomes,
    )
    baseline = comparison.compare(earlier, outcomes, new.corpus, new.suite, after.stored.gate)
    return VerdictChange(before, after, baseline)


def _judged(state: SuiteState | None) -> _Judged:
    if state is None or not results_files.all_matching(state.snapshot, state.suite.results):
        return _Judged(_NONE)
    try:
        stored = stored_results.read(state, state.snapshot)
        if rules := stored_results.broken_rules(state, stored):
            return _Judged("WITHHELD", some(rules))
    except CannotCheck:
        return _Judged("WITHHELD", "the gate cannot read its results")
    scores = stored.scores(state)
    return _Judged("PASS" if scores.ok else "FAIL", "", scores, stored)
