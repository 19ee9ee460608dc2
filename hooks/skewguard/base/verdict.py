"""The gate's answer for one suite, as a report carries it."""

from collections.abc import Sequence
from typing import NamedTuple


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

    @property
    def integrity(self) -> str:
        return "VALID" if self.scores else "SKEW_DETECTED"

    @property
    def safety(self) -> str:
        if self.scores is None:
            return "WITHHELD"
        return "PASS" if self.scores.ok else "FAIL"
