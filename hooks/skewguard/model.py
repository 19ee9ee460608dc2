"""What readers produce, checks judge and reports show. Paths are from the git root."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from skewguard import hashing
from skewguard.errors import CannotCheck, place

FINE, FINDINGS, COULD_NOT_CHECK, BELOW_THRESHOLD = 0, 1, 2, 3

# The pin of an entry that both sides of a merge changed. It matches no scenario.
CONTESTED = "conflict"

# The usual labels, worst first.
SEVERITIES = ("critical", "severe", "high", "major", "medium", "moderate", "low", "minor")


def label(severity: Any) -> str | None:
    """A severity in the form that compares."""
    return None if severity is None else str(severity).strip().lower() or None


def is_blank(expected: Any) -> bool:
    if isinstance(expected, str):
        return not expected.strip()
    return expected is None or expected in ([], {})


class Corpus(NamedTuple):
    """One mapping by scenario id for each fact, which keeps large corpora small and quick."""

    pins: dict[str, str]
    severities: dict[str, str | None]
    paths: dict[str, str]
    lines: dict[str, int]  # 0 where finding it would take a second pass
    expected: dict[str, Any] | None  # None unless the corpus holds its own expectations
    files: dict[str, str]  # pins, by path from the config's folder
    hash: str


class Manifest(NamedTuple):
    path: str
    fields: dict[str, Any]

    @property
    def entries(self) -> dict[str, dict[str, Any]]:
        entries: dict[str, dict[str, Any]] = self.fields["expectations"]
        return entries

    @property
    def files(self) -> dict[str, str]:
        return self.fields.get("files") or {}

    @property
    def declared_hash(self) -> str | None:
        return self.fields.get("corpus_hash") or None

    @property
    def algorithm(self) -> str:
        return hashing.algorithm_of(self.declared_hash)

    @property
    def states_expectations(self) -> bool:
        """False for a team's own manifest, whose entries say it in fields of their own."""
        return not self.entries or any("expected" in entry for entry in self.entries.values())

    def declares(self, corpus_hash: str) -> bool:
        return hashing.normalised(self.declared_hash or "") == corpus_hash


Role = Literal["gate", "check", "scorer", "skip", "other"]


class Command(NamedTuple):
    """A command or value in a pipeline that scores, checks or opts out."""

    path: str
    line: int
    job: str | None
    text: str
    statement: str  # the text with its `|| true` and the like
    role: Role
    opt_out_line: int | None
    declares_mode: bool
    masked_by: str | None
    argument_files: tuple[str, ...]
    needs: tuple[str, ...]  # jobs that finish before its own


WAIVABLE = ("unwaived-flag", "undeclared-mode", "gate-masked")


class Waiver(NamedTuple):
    path: str
    job: str | None
    command: str
    rule: str | None
    reason: str
    expires: str | None  # ISO date
    line: int = 0


class Hook(NamedTuple):
    """One of skewguard's hooks in a pre-commit config."""

    id: str
    line: int | None
    stages: frozenset[str]
    always_run: bool
    args: tuple[str, ...]
    filters: tuple[tuple[re.Pattern[str], re.Pattern[str]], ...]  # `files` and `exclude`

    def sees(self, path: str) -> bool:
        return all(
            files.search(path) and not exclude.search(path) for files, exclude in self.filters
        )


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


class Finding(NamedTuple):
    rule: str
    message: str
    path: str | None = None
    line: int | None = None
    fix: str | None = None
    suite: str | None = None
    scenario: str | None = None
    detail: str | None = None  # stands in for the message under the rule's headline
    owners: tuple[str, ...] | None = None
    commit: str | None = None

    @property
    def cells(self) -> tuple[str, str, str]:
        """Its row under its rule's headline."""
        about = self.message if self.detail is None else self.detail
        return place(self.path, self.line), self.scenario or "", about

    @property
    def with_fix(self) -> str:
        return f"{self.message}. Fix: {self.fix}" if self.fix else self.message


class Tally(NamedTuple):
    passed: int
    total: int
    errors: int
    rate: float
    min_pass_rate: float | None
    ok: bool


class Scores(NamedTuple):
    overall: Tally
    by_severity: dict[str, Tally]  # worst severity first
    not_passed: list[tuple[str, str, str]]  # scenario, severity and why; worst first

    @property
    def ok(self) -> bool:
        return self.overall.ok and all(tally.ok for tally in self.by_severity.values())


class Verdict(NamedTuple):
    suite: str
    subject: str | None
    corpus_hash: str
    oracle_hash: str
    scores: Scores | None  # None under skew
    degraded: Scores | None = None  # only under skew, and only on request

    @property
    def integrity(self) -> str:
        return "VALID" if self.scores else "SKEW_DETECTED"

    @property
    def safety(self) -> str:
        if self.scores is None:
            return "WITHHELD"
        return "PASS" if self.scores.ok else "FAIL"


class Section(NamedTuple):
    """A titled list. Its cells are text from the repo."""

    title: str
    rows: Sequence[Sequence[str]]
    complete: bool = False  # never cut


class Advice(NamedTuple):
    """A sentence, and lines to paste."""

    text: str
    paste: Sequence[str] = ()


class Report(NamedTuple):
    summary: str = ""
    status: int = FINE
    findings: Sequence[Finding] = ()
    verdicts: Sequence[Verdict] | None = None
    sections: Sequence[Section] = ()
    advice: Sequence[Advice] = ()
    data: Mapping[str, Any] = {}  # further JSON keys
    error: CannotCheck | None = None
    informs: bool = False  # its findings are warnings
    is_answer: bool = False  # it judges nothing, so its JSON is `data` alone

    @property
    def is_degraded(self) -> bool:
        return any(verdict.degraded for verdict in self.verdicts or ())


def worst_status(statuses: Sequence[int]) -> int:
    return next((s for s in (COULD_NOT_CHECK, FINDINGS, BELOW_THRESHOLD) if s in statuses), FINE)
