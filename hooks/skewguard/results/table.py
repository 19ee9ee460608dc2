"""The table of results: a row for each attempt at a scenario, with a grade from each scorer."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from skewguard.base.findings import Finding
from skewguard.results.run_manifest import RunManifest

Outcome = Literal["pass", "fail", "error", "failed-error", "unscored", "foreign"]
"""`failed-error` is an error that also holds a failure, which no later verdict may replace.
`foreign` is an answer that the system under test did not give."""

Grades = Mapping[str, Outcome]  # by scorer

WHOLE = ""  # the scorer of a verdict on the whole attempt, which overrules the other grades
FAILED = ("fail", "failed-error")
_WORST_FIRST = ("foreign", "unscored", "failed-error", "error", "fail", "pass")


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """The outcome that stands for several attempts or scorers. None at all is no judgement."""
    found = set(outcomes)
    if len(found) == 1:
        return found.pop()
    if "fail" in found and "error" in found:
        found.add("failed-error")
    return min(found, key=_WORST_FIRST.index, default="unscored")


def errored(grades: Grades) -> Grades:
    """The grades of an attempt that ended in an error. What had failed by then stays failed."""
    return {
        scorer: "failed-error" if grade in FAILED else "error" for scorer, grade in grades.items()
    } or {WHOLE: "error"}


class Echo(NamedTuple):
    """What a result says of the scenario that produced it."""

    inputs: Sequence[tuple[str, str]] = ()  # each text, after the field or role that holds it
    target: Any = None
    scenario_hash: Any = None


class Asked(NamedTuple):
    """The one scenario for which readers keep more than a verdict needs."""

    scenario: str | None = None
    reveals: bool = False  # whether its texts are worth reading a file again


NOTHING_ASKED = Asked()


class Texts(NamedTuple):
    """What was said in one attempt, as its file has it: text, chat messages or other values."""

    input: Any = None
    answer: Any = None
    explanations: Sequence[tuple[str, Any]] = ()  # each after its scorer
    error: Any = None


class Result:
    """One attempt at one scenario."""

    __slots__ = (
        *("attempt", "cause", "echo", "grades", "is_cut_off", "line", "model", "outcome"),
        *("own_attempts", "run", "scenario", "stale", "variant"),
    )

    def __init__(
        self, run: "Run", scenario: str, attempt: str, grades: Grades, line: int | None
    ) -> None:
        self.run = run
        self.scenario = scenario
        self.attempt = attempt  # a number, or the name of a test
        self.line = line
        self.grade(grades)
        self.echo: Echo | None = None
        self.variant = ""  # where several tests of one scenario each have their attempts
        self.own_attempts: int | None = None  # what its test declares, in place of the run
        self.cause: str | None = None  # of an outcome that is no verdict
        self.model: str | None = None  # that answered, where the file says so
        self.is_cut_off = False  # its answer has text, and ends at the token limit
        self.stale: str | None = None  # why it does not count; `staleness.mark` decides

    def grade(self, grades: Grades) -> None:
        self.grades = grades
        self.outcome = grades.get(WHOLE) or worst(grades.values())


class Run:
    """One results file."""

    # As the file records them:
    model: str | None = None
    attempts: int | None = None  # for each scenario
    numbers_attempts = False
    is_open_ended = False  # nothing in it would show that its harness stopped between attempts
    task = ""  # within which conditions are compared
    is_stand_in = False  # the harness's own mock answered
    side_files: Sequence[str] = ()  # the paths of other files that it was read with
    unfinished: str | None = None  # why
    retry: tuple[str, str] | None = None  # its task and its start: the latest supersedes the others
    left_out = 0  # the rows that `gate.where` does not keep
    # As loading finds them:
    error: Exception | None = None  # why it cannot be read
    manifest: RunManifest | None = None
    records_hashes = False  # in itself, beside those of its manifest
    is_empty = False
    is_cut_off = False  # it ends in the middle of a row
    is_copy = False  # of another file here
    is_earlier = False  # it is no file, but failures that the run of the file at `path` took over
    other_models: Collection[str] = ()  # that answered in place of the one that was asked for
    digests: Mapping[str, str] = {}  # of its conditions
    is_edited = False
    edited_rows: frozenset[str] = frozenset()  # of a file that is corpus and results at once
    # As `staleness.mark` decides:
    faults: Sequence[Finding] = ()  # in its binding, for which no other file can make up
    void: str | None = None  # why no result counts, where that is no matter of keys
    has_todays_hashes = False
    noted: Collection[str] = ()  # scenarios whose failure counts, though their key has changed

    def __init__(self, path: str) -> None:
        self.path = path
        self.results: list[Result] = []
        self.texts: dict[Result, Texts] = {}  # of the scenario that was asked for
        self.hashes: dict[str, set[str]] = {"corpus": set(), "oracle": set()}
        self.conditions: dict[str, Any] = {}
        self.scorers: set[str] = set()  # all that it names, whether or not they count
        self.subjects: set[str] = set()  # as people named the system under test
        self.systems: dict[str, set[str]] = {}  # the models, providers and so on that it names

    def add(self, scenario: str, attempt: str, grades: Grades, line: int | None = None) -> Result:
        result = Result(self, scenario, attempt, grades, line)
        self.results.append(result)
        return result

    def finding(self, rule: str, message: str) -> Finding:
        return Finding(rule, message, self.path, 1)

    @property
    def current(self) -> list[Result]:
        return [result for result in self.results if not result.stale]

    @property
    def is_unused(self) -> bool:
        return bool(self.results) and all(result.stale for result in self.results)

    @property
    def names(self) -> list[str]:
        """The names of the system under test: as people gave them, or else as the harness did."""
        return sorted(self.subjects or filter(None, [self.model]))

    @property
    def subject(self) -> str | None:
        return self.given_subject or next(iter(self.names), None)

    @property
    def is_unbound(self) -> bool:
        return not any(self.hashes.values())

    @property
    def is_passed_over(self) -> bool:
        """Whether it is a copy or empty, or `gate.where` keeps none of it."""
        is_empty = self.is_empty and not self.is_edited
        return self.is_copy or is_empty or (not self.results and bool(self.left_out))

    @property
    def given_subject(self) -> str | None:
        """The `--subject` that it was run with."""
        return self.manifest.subject if self.manifest else None

    @property
    def number(self) -> int:
        return self.manifest.number if self.manifest else 0

    @property
    def is_top_up(self) -> bool:
        return self.manifest is not None and self.manifest.top_up
