"""What a results file holds, whichever harness wrote it."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Outcome = Literal["pass", "fail", "error", "unscored"]

Result = tuple[str, str, Outcome, int | None]  # scenario, attempt, outcome, line


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """What stands for several attempts or scorers. None at all is no judgement."""
    return min(outcomes, key=("unscored", "error", "fail", "pass").index, default="unscored")


class Run(NamedTuple):
    """One results file, and what it and its run manifest record."""

    path: str
    results: list[Result]
    corpus_hashes: frozenset[str] = frozenset()
    oracle_hashes: frozenset[str] = frozenset()
    subjects: frozenset[str] = frozenset()  # as people named the system under test
    model: str | None = None  # as the harness named it
    attempts: int = 1
    aborted: str | None = None
    edited: bool = False
