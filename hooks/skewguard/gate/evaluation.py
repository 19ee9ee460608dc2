"""The one way from stored results to a verdict."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from skewguard.base.errors import CannotCheck
from skewguard.base.findings import Finding
from skewguard.base.patterns import Pattern
from skewguard.base.verdict import Verdict
from skewguard.config.context import Context
from skewguard.gate import echo, integrity, requirements
from skewguard.gate.integrity import Coverage
from skewguard.lockstep import checking
from skewguard.lockstep.suite_state import SuiteState
from skewguard.results import files, in_use, loading, setting, staleness
from skewguard.results.table import Run

Purpose = Literal["verdict", "baseline", "run"]
"""A `baseline` may be of any setting. Before a `run`, results may be absent or unreadable."""


def evaluate(
    context: Context,
    state: SuiteState,
    named: Sequence[Pattern] = (),
    subject: str | None = None,
    purpose: Purpose = "verdict",
) -> "Evaluation":
    """Reads a suite's results, marks them and judges them. `named` replace `gate.results`."""
    store, patterns = files.store_of(state.snapshot), named or state.suite.results
    if not patterns:
        raise CannotCheck("name the results, or set gate.results", state.config.path)
    if not state.snapshot.is_as_committed:
        if purpose != "run":  # shards run side by side
            in_use.check(context.repo, patterns)
        setting.check_none_ignored(state)
    if purpose == "run":
        runs = loading.load(state, files.all_matching(store, patterns))
    else:
        requirements.check_settings(state.suite, state.corpus, state.config.path)
        runs = loading.load(state, files.required(store, patterns))
        loading.check_readable(runs)
    for run in runs:
        staleness.mark(run, state, any_setting=purpose == "baseline")
    return Evaluation(context, state, runs, subject)


class Evaluation:
    """Marked results, and what the rules make of them. Only `evaluate` makes one."""

    def __init__(
        self, context: Context, state: SuiteState, runs: list[Run], subject: str | None
    ) -> None:
        self._context = context
        self.state = state
        self.files = runs
        self.runs = [run for run in runs if run.results or not run.left_out]
        self.used = [run for run in self.runs if not run.is_unused]
        corpus, required = state.corpus, state.suite.requirements
        current = [result for run in self.used for result in run.current]
        unknown = integrity.unknown(current, corpus)
        if unknown:
            current = [result for result in current if result.scenario in corpus.pins]
        self.coverage = Coverage(current, required.attempts)
        mismatches, self._cross_checked = echo.check(current, state, required.echo)
        self.faults = [  # which no top-up would cure
            *(fault for run in self.runs for fault in run.faults),
            *integrity.wrong_subjects(self.used, subject),
            *unknown,
            *self.coverage.findings,
            *mismatches,
        ]
        self.gaps = integrity.gaps(self.runs, self.coverage, corpus)

    @cached_property
    def skew(self) -> list[Finding]:
        state = self.state
        escaping = requirements.unknown_severities(state.suite, state.corpus)
        return checking.skew_findings(self._context, state) + state.with_lines(escaping)

    @property
    def broken_rules(self) -> list[str]:
        """Empty if the results have a score."""
        return list(dict.fromkeys(one.rule for one in (*self.skew, *self.faults, *self.gaps)))

    @cached_property
    def as_stored(self) -> Coverage:
        """How the scenarios stand on all their results, stale ones too."""
        return Coverage([result for run in self.runs for result in run.results])

    @cached_property
    def verdict(self) -> Verdict:
        state, runs = self.state, self.used or self.runs
        scores = None
        if not self.broken_rules:
            scores = requirements.score(
                self.coverage.outcomes, state.corpus.severities, state.suite
            )
        return Verdict(
            state.suite.name,
            _only({name for run in runs for name in run.names or [""]}),
            state.corpus.hash,
            state.oracle_hash,
            scores,
            model=_only({run.model for run in runs if run.model}),
            carried_over=len(state.corpus.pins.keys() - self._fresh()),
            cross_checked=self._cross_checked,
            flaky=self.coverage.flaky,
            unused=[run.path for run in self.runs if run.is_unused],
        )

    def _fresh(self) -> set[str]:
        """The scenarios that have a result from today's corpus and oracle."""
        fresh = set()
        for run in self.used:
            if run.has_todays_hashes:
                carried = run.manifest.carried_over if run.manifest else ()
                fresh |= {result.scenario for result in run.current}.difference(carried)
        return fresh


def _only(names: set[str]) -> str | None:
    return (names.pop() or None) if len(names) == 1 else None
