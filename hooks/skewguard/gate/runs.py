"""What a results file holds, whichever harness wrote it."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

Outcome = Literal["pass", "fail", "error", "unscored"]

_WORST_FIRST = ("unscored", "error", "fail", "pass")


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """What stands for several attempts or scorers. None at all is no judgement."""
    return min(outcomes, key=_WORST_FIRST.index, default="unscored")


class Result(NamedTuple):
    scenario: str
    attempt: str
    outcome: Outcome
    line: int | None = None


class Run(NamedTuple):
    """One results file, and what it and its run manifest record."""

    path: str
    results: Sequence[Result]
    corpus_hashes: frozenset[str] = frozenset()
    oracle_hashes: frozenset[str] = frozenset()
    subjects: frozenset[str] = frozenset()  # as people named the system under test
    model: str | None = None  # as the harness named it
    attempts: int = 1
    aborted: str | None = None
    edited: bool = False
    left_out: int = 0  # the rows that `gate.where` does not keep

    @property
    def names(self) -> list[str]:
        """Of the system under test: as people gave them, or else as the harness did."""
        return sorted(self.subjects or filter(None, [self.model]))
