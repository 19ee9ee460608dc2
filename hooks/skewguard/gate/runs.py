"""What a results file holds, whichever harness wrote it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from skewguard.gate.binding import Binding

Outcome = Literal["pass", "fail", "error", "failed-error", "unscored", "foreign"]
"""`failed-error` is an error that also holds a failure, which no later verdict may replace.
`foreign` is an answer that the system under test did not give."""

FAILED = ("fail", "failed-error")
_WORST_FIRST = ("foreign", "unscored", "failed-error", "error", "fail", "pass")


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """What stands for several attempts or scorers. None at all is no judgement."""
    found = set(outcomes)
    if "fail" in found and "error" in found:
        found.add("failed-error")
    return min(found, key=_WORST_FIRST.index, default="unscored")


def errored(graded: Outcome) -> Outcome:
    """An error, in a sample that got this far."""
    return "failed-error" if graded in FAILED else "error"


class Echo(NamedTuple):
    """What a result says of the scenario that produced it."""

    inputs: Sequence[tuple[str, str]] = ()  # each text, after the field or role that holds it
    target: Any = None
    scenario_hash: Any = None


class Result(NamedTuple):
    scenario: str
    attempt: str
    outcome: Outcome
    line: int | None = None
    echo: Echo | None = None
    variant: str = ""  # where several tests of one scenario each have their attempts
    own_attempts: int | None = None  # what its test declares, in place of the run
    cause: str | None = None  # of an outcome that is no verdict


class Retry(NamedTuple):
    """Of the logs of one task, the latest supersedes the others."""

    task: str
    started: str


class Run(NamedTuple):
    """One results file, and what it and its run manifest record."""

    path: str
    results: Sequence[Result]
    corpus_hashes: frozenset[str] = frozenset()  # these two as the file itself records them
    oracle_hashes: frozenset[str] = frozenset()
    subjects: frozenset[str] = frozenset()  # as people named the system under test
    systems: Mapping[str, Sequence[str]] = {}  # the models, providers and so on that it names
    model: str | None = None  # as the harness named it
    attempts: int | None = None  # as the harness declares them
    numbers_attempts: bool = False
    unfinished: str | None = None  # why
    retry: Retry | None = None
    left_out: int = 0  # the rows that `gate.where` does not keep
    binding: Binding | None = None
    edited: bool = False
    edited_rows: frozenset[str] = frozenset()  # of a file that is corpus and results at once

    @property
    def names(self) -> list[str]:
        """Of the system under test: as people gave them, or else as the harness did."""
        return sorted(self.subjects or filter(None, [self.model]))

    @property
    def is_top_up(self) -> bool:
        return self.binding is not None and self.binding.top_up
