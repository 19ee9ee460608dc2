"""The gate's answer for one suite, as a report carries it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from skewguard.base.wording import count, percent


class Tally(NamedTuple):
    passed: int
    total: int
    errors: int
    rate: float
    min_pass_rate: float | None
    ok: bool


class Standing(NamedTuple):
    """How one scenario did."""

    scenario: str
    severity: str
    outcome: str


class Scores(NamedTuple):
    overall: Tally
    by_severity: dict[str, Tally]  # worst severity first
    not_passed: list[Standing]  # the same

    @property
    def ok(self) -> bool:
        return self.overall.ok and all(tally.ok for tally in self.by_severity.values())


class Baseline(NamedTuple):
    """How a run compares with an earlier one. Lists are worst severity first."""

    score: float
    comparable: int  # scenarios with the same pin and expectation in both
    newly_failing: list[Standing]
    newly_passing: list[Standing]
    comparable_before: float | None
    comparable_after: float | None
    max_regressions: int | None = None

    @property
    def ok(self) -> bool:
        return self.max_regressions is None or len(self.newly_failing) <= self.max_regressions

    def explained(self, score: float) -> str:
        """How much of the move to `score` is the model's, and how much the corpus's."""
        move = f"The score went from {percent(self.score)} to {percent(score)}"
        if self.comparable_before is None or self.comparable_after is None:
            return f"{move}. No scenario is the same in both, so that says nothing of the model."
        model = self.comparable_after - self.comparable_before
        same = count(self.comparable, "unchanged scenario")
        return (
            f"{move}: {_points(model)} from the model, as measured on {same}, "
            f"and {_points(score - self.score - model)} from changes to the corpus."
        )

    def as_json(self) -> dict[str, object]:
        return {
            "score": self.score,
            "comparable": self.comparable,
            "newly_failing": [standing.scenario for standing in self.newly_failing],
            "newly_passing": [standing.scenario for standing in self.newly_passing],
            "comparable_score": {"before": self.comparable_before, "after": self.comparable_after},
        }


def _points(move: float) -> str:
    size = f"{abs(move) * 100:.1f}"
    if abs(move) < 1e-12:
        return "nothing"
    return f"{size} points {'up' if move > 0 else 'down'}"


class Verdict(NamedTuple):
    suite: str
    subject: str | None
    corpus_hash: str
    oracle_hash: str
    scores: Scores | None = None  # None under skew
    degraded: Scores | None = None  # only under skew, and only on request
    model: str | None = None  # as the harness named it
    carried_over: int = 0  # scenarios with no result from today's corpus and oracle hashes
    cross_checked: Sequence[str] = ()  # what each result records, and was found to be its own
    flaky: Sequence[str] = ()
    unused: Sequence[str] = ()  # files whose results are all out of date
    attempts: int = 1  # the least that any scenario has
    are_attempts_required: bool = False  # by `gate.attempts`
    conditions: Mapping[str, Any] = {}  # the model that answered, and the graders
    cut_off: int = 0  # answers that end at their token limit
    failed_earlier: Sequence[str] = ()
    edited_after_failure: Sequence[str] = ()
    baseline: Baseline | None = None

    @property
    def integrity(self) -> str:
        return "VALID" if self.scores else "SKEW_DETECTED"

    @property
    def safety(self) -> str:
        if self.scores is None:
            return "WITHHELD"
        is_safe = self.scores.ok and (self.baseline is None or self.baseline.ok)
        return "PASS" if is_safe else "FAIL"
