"""The one way from stored results to a verdict."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

from skewguard.base.errors import CannotCheck
from skewguard.base.findings import Finding
from skewguard.base.patterns import Pattern, any_match
from skewguard.base.verdict import FAIL, Verdict
from skewguard.config.context import Context
from skewguard.gate import echo, integrity, requirements, reruns, subjects
from skewguard.gate.attempts import Attempts, grade
from skewguard.gate.integrity import Coverage
from skewguard.lockstep import checking
from skewguard.lockstep.suite_state import SuiteState
from skewguard.optouts import known_failures
from skewguard.results import conditions, files, ignored, in_use, loading, setting, staleness
from skewguard.results.table import FAILED, NOTHING_ASKED, Asked, Result, Run

Purpose = Literal["verdict", "baseline", "run"]
"""A `baseline` may be of any setting. Before a `run`, results may be absent or unreadable."""


def evaluate(
    context: Context,
    state: SuiteState,
    named: Sequence[Pattern] = (),
    subject: str | None = None,
    purpose: Purpose = "verdict",
    asked: Asked = NOTHING_ASKED,
    store: files.Store | None = None,
) -> list["Evaluation"]:
    """Judges a suite's results, for one subject or for each. `named` replace `gate.results`.

    With a `store`, they are read from there and not from the suite's own snapshot.
    """
    runs = _read(context, state, named or state.suite.results, subject, purpose, asked, store)
    for run in runs:
        staleness.mark(run, state, any_setting=purpose == "baseline")
    groups = subjects.grouped(runs)
    if purpose == "baseline":
        groups = {name: subjects.of_one_setting(own, state) for name, own in groups.items()}
    if subject is not None:
        own = groups.get(subject, [])
        if all(run.is_earlier for run in own):  # so that a finding says whose results there are
            own = [run for run in runs if not run.is_earlier]
        groups = {subject: own}
    found = [Evaluation(context, state, own, name) for name, own in (groups or {None: []}).items()]
    everyone = {run.subject for run in runs}
    for evaluation in found:
        evaluation.neighbours = everyone - {evaluation.subject}
    for evaluation in found if purpose == "verdict" else ():
        evaluation.check_scorers()
    return found


def with_results(evaluations: Sequence["Evaluation"]) -> Sequence["Evaluation"]:
    """The subjects that have a current result. Where none has, all that have a file."""
    current = [one for one in evaluations if one.used]
    return current or [one for one in evaluations if one.runs] or evaluations[:1]


def _read(
    context: Context,
    state: SuiteState,
    patterns: Sequence[Pattern],
    subject: str | None,
    purpose: Purpose,
    asked: Asked,
    store: files.Store | None,
) -> list[Run]:
    if not patterns:
        raise CannotCheck("name the results, or set gate.results", state.config.path)
    store, taken = store or files.store_of(state.snapshot), []
    if not state.snapshot.is_as_committed:
        if purpose == "run":  # other runs may be writing beside it
            taken = [pattern for _, pattern in in_use.taken(context.repo)]
        else:
            in_use.check(context.repo, patterns)
        ignored.check(state)
    requirements.check_settings(state)
    if purpose == "run":
        paths = [one for one in files.all_matching(store, patterns) if not any_match(taken, one)]
        return loading.load(state, paths, asked=asked, store=store)
    runs = loading.load(state, files.required(store, patterns), subject, asked, store)
    loading.check_readable(runs)
    return runs


class Evaluation:
    """One subject's marked results, and what the rules make of them. Only `evaluate` makes one."""

    def __init__(
        self, context: Context, state: SuiteState, runs: list[Run], subject: str | None
    ) -> None:
        self._context = context
        self.state = state
        self.subject = subject
        self.neighbours: set[str | None] = set()  # the other subjects with results beside its own
        self.files = [run for run in runs if not run.is_earlier]
        self.runs = [run for run in self.files if not run.is_passed_over]
        self.used = [run for run in self.runs if any(not one.stale for one in run.results)]
        self.digests = conditions.of_reading(state.suite.reading)
        for run in self.used:
            self.digests |= run.digests
        self.earlier = [run for run in runs if run.is_earlier]
        self.failed_earlier = [
            result for run in self.earlier if self.is_same_system(run) for result in run.current
        ]
        self.faults: list[Finding] = []  # which no top-up would cure
        self.gaps: list[Finding] = []  # which running some scenarios would
        self.coverage = Coverage([])
        self.replayed: dict[Result, Run] = {}  # which do not count, each with the run it repeats
        self.cross_checked: list[str] = []
        self.has_unechoed_inputs = False
        # Where a file is nobody's or another's, every further finding would follow from that.
        self.faults += (run.faults[0] for run in self.runs if run.is_unbound and run.faults)
        if not self.faults and all(run.subject != subject for run in self.files):
            self.faults += subjects.wrong(self.files, subject)
        if self.faults:
            self.gaps += integrity.aborted(
                [run for run in self.runs if run.is_unbound], state.corpus.pins.keys(), state.corpus
            )
        else:
            self._judge()

    def _judge(self) -> None:
        corpus, required = self.state.corpus, self.state.suite.requirements
        current = [result for run in self.used for result in run.current]
        if unknown := integrity.unknown(current, corpus):
            current = [result for result in current if result.scenario in corpus.pins]
        self.coverage = Coverage(current, required.attempts, self.failed_earlier)
        if replayed := reruns.replayed(self.used, self.coverage):
            current = [result for result in current if result not in replayed]
            self.coverage = Coverage(current, required.attempts, self.failed_earlier)
            self.replayed = replayed
        mismatches, self.cross_checked, self.has_unechoed_inputs = echo.check(current, self.state)
        self.faults = [
            *(fault for run in self.runs for fault in run.faults),
            *subjects.wrong(self.used, self.subject),
            *subjects.mixed(self.used),
            *unknown,
            *self.coverage.findings,
            *mismatches,
            *self._ungraded(),
        ]
        self.gaps = integrity.gaps(self.runs, self.coverage, corpus)

    def check_scorers(self) -> None:
        """Refuses a misspelt scorer, once there are enough results to tell."""
        suite, results = self.state.suite, self.coverage.results.values()
        is_named = any(suite.reading.scorers.values()) or any(
            row.scorer for row in suite.requirements.require
        )
        if (
            is_named
            and not self.gaps
            and (judged := [one for own in results for one in own if one.outcome != "error"])
        ):
            graded = {
                name
                for one in judged
                for name, own in one.grades.items()
                if name and own != "unscored"
            }
            requirements.check_scorers(
                self.state, graded, set[str]().union(*(run.scorers for run in self.used))
            )

    def _ungraded(self) -> Iterator[Finding]:
        """Finds the scenarios that lack a grade from the scorer that a requirement names."""
        wanted: dict[str, set[str]] = {}
        for _, ids, row in requirements.groups(self.state):
            if row.scorer and row.scorer not in self.state.suite.reading.scorers:
                wanted.setdefault(row.scorer, set()).update(ids)
        for scorer, ids in wanted.items():
            for id_ in sorted(ids.intersection(self.coverage.results)):
                own = self.coverage.results[id_]
                if all(grade(result, scorer) in (None, "unscored") for result in own):
                    problem = f"has no grade from {scorer}, which gate.require asks for"
                    yield integrity.at(own[0], "unscored-result", problem, problem)

    @cached_property
    def attempts(self) -> Attempts:
        lost = self.replaced and reruns.counted(self.replaced, setting.keys_of(self.state))
        return Attempts(self.coverage, self.state.corpus.pins, lost=lost or None)

    @cached_property
    def replaced(self) -> reruns.Replaced | None:
        """The counts of this system's earlier runs, which its newest whole run replaced."""
        for run in sorted(self.used, key=lambda run: -run.number):
            record = run.manifest and run.manifest.replaced
            if record and not conditions.differing(record["conditions"], self.digests):
                return record
        return None

    @cached_property
    def waived(self) -> dict[str, str]:
        """The last day of each waiver that is in force for a scenario that failed."""
        failed = {id_ for id_, outcome in self.coverage.outcomes.items() if outcome in FAILED}
        failed |= self.coverage.earlier.keys() - self.coverage.outcomes.keys()
        return known_failures.in_force(self.state, failed, self.subject)

    def is_same_system(self, run: Run) -> bool:
        """Whether its conditions agree with those of the current results."""
        return not conditions.differing(run.digests, self.digests)

    @cached_property
    def skew(self) -> list[Finding]:
        state = self.state
        escaping = requirements.unknown_severities(state)
        return checking.skew_findings(self._context, state) + state.with_lines(escaping)

    @property
    def broken_rules(self) -> list[str]:
        """Empty if the results have a score."""
        return list(dict.fromkeys(one.rule for one in (*self.skew, *self.faults, *self.gaps)))

    @cached_property
    def as_stored(self) -> Coverage:
        """How the scenarios stand on all their results, stale ones too."""
        stored = [result for run in self.runs for result in run.results]
        is_the_same = not (self.failed_earlier or self.state.suite.requirements.attempts)
        if is_the_same and len(stored) == sum(map(len, self.coverage.results.values())):
            return self.coverage
        return Coverage(stored)

    @cached_property
    def failures(self) -> list[Result]:
        """Each failed attempt under today's setting, also of scenarios that have changed since."""
        runs = [run for run in (*self.earlier, *self.runs) if not (run.void or run.is_unbound)]
        return [result for run in runs for result in run.results if result.outcome in FAILED]

    @property
    def fails_by_failures(self) -> bool:
        """Whether it would be FAIL even if each error and each gap turned out a pass."""
        pins = self.state.corpus.pins
        current = [
            one
            for run in self.used
            if not run.is_unbound
            for one in run.current
            if one.scenario in pins
        ]
        attempts = Attempts(
            Coverage(current, None, self.failed_earlier), pins, forgives_errors=True
        )
        return any(
            check.status == FAIL for check in requirements.checks(self.state, attempts, self.waived)
        )

    @cached_property
    def verdict(self) -> Verdict:
        state, coverage = self.state, self.coverage
        models = {run.model for run in self.used or self.runs if run.model}
        verdict = Verdict(state.suite.name, self.subject, state.corpus.hash, state.oracle_hash)
        verdict = verdict._replace(model=min(models) if len(models) == 1 else None)
        if self.broken_rules:
            return verdict
        holding = {result.run.path for result in self.failed_earlier}
        return verdict._replace(
            scores=requirements.score(state, self.attempts, self.waived),
            carried_over=len(state.corpus.pins.keys() - self._fresh()),
            cross_checked=self.cross_checked,
            flaky=coverage.flaky,
            unused=[run.path for run in self.runs if run.is_unused and run.path not in holding],
            attempts=coverage.attempts,
            attempt_rate=self.attempts.rate if coverage.attempts > 1 else None,
            are_attempts_required=bool(state.suite.requirements.attempts),
            conditions=subjects.described(self.used),
            cut_off=sum(result.is_cut_off for run in self.used for result in run.current),
            failed_earlier=sorted({result.scenario for result in self.failed_earlier}),
            edited_after_failure=sorted({one.scenario for one in self.failures if one.stale}),
        )

    def _fresh(self) -> set[str]:
        """The scenarios that have a result from today's corpus and oracle."""
        fresh = set()
        for run in self.used:
            if run.has_todays_hashes:
                carried = run.manifest.carried_over if run.manifest else ()
                fresh |= {result.scenario for result in run.current}.difference(carried)
        return fresh
