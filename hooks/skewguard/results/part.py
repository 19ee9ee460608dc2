"""One results file's part of a run, once it has been read."""

from collections.abc import Collection, Mapping, Sequence, Set
from typing import NamedTuple

from skewguard.base.findings import Finding
from skewguard.results.conditions import MODEL, Condition
from skewguard.results.run_manifest import NO_ID, RunManifest, Setting
from skewguard.results.table import Result, Texts

Key = tuple[str, str]  # a run's id, and the hash of one of its files

# What 0.3.0 kept of the runs that it replaced:
FAILURES = "failures"  # without the passes beside them, so they would bias a rate
TOTALS = "totals"  # of several runs, so they were never the latest attempts

_NO_ID_UNFINISHED = f"{NO_ID}_unfinished"


class Part(NamedTuple):
    """It comes from the file, or from the ledger entry that outlives the file."""

    path: str
    manifest: RunManifest | None = None
    results: Sequence[Result] = ()
    subjects: Set[str] = frozenset()  # as people named the system under test
    model: str | None = None  # as the harness did
    digests: Mapping[str, str] = {}  # of its conditions
    attempts: int | None = None  # that it declares for each scenario
    numbers_attempts: bool = False
    unfinished: str | None = None  # why
    summary: str | None = None  # FAILURES or TOTALS, if it is no run of its own
    is_made_worse: bool = False  # someone turned passes in it into failures
    # An entry has none of the rest.
    harness: str = ""
    hashes: Mapping[str, Set[str]] = {}  # of the corpus and the oracle, in it and in its manifest
    conditions: Sequence[Condition] = ()
    scorers: Set[str] = frozenset()  # all that it names, whether or not they count
    texts: Mapping[Result, Texts] = {}  # of the scenario that `explain` asked for
    other_models: Collection[str] = ()  # that answered in place of the one that was asked for
    is_stand_in: bool = False  # the harness's own mock answered
    side_files: Sequence[str] = ()  # the paths of other files that it was read with
    retry: tuple[str, str] | None = None  # an Inspect log's task and its start
    error: Exception | None = None  # why the gate cannot use it
    passed_over: str | None = None  # why the gate has no use for it
    is_resumable: bool = True  # nothing but its rows' keys ties it to one corpus and oracle
    is_edited: bool = False
    edited_rows: Set[str] = frozenset()  # of a file that is corpus and results at once

    def finding(self, rule: str, message: str) -> Finding:
        return Finding(rule, message, self.path, 1)

    @property
    def run(self) -> str:
        """Files that name no run make up two: those that finished, and those that did not."""
        id_ = self.manifest.id if self.manifest else NO_ID
        return _NO_ID_UNFINISHED if id_ == NO_ID and self.unfinished else id_

    @property
    def origin(self) -> str:
        """The run that gave its answers, which is its own unless it is a regrade."""
        return (self.manifest and self.manifest.origin) or self.run

    def is_among(self, runs: Collection[str]) -> bool:
        return self.run in runs or self.origin in runs

    @property
    def adds_to(self) -> Collection[str] | None:
        """None for whichever runs came before it."""
        if self.run == _NO_ID_UNFINISHED:
            return None
        return self.manifest.adds_to if self.manifest else ()

    @property
    def key(self) -> Key:
        return self.run, self.manifest.results_hash if self.manifest else ""

    @property
    def time(self) -> int:
        """Of its answers."""
        return (self.manifest and self.manifest.origin_time) or self.grading_time

    @property
    def grading_time(self) -> int:
        return self.manifest.time if self.manifest else 1

    @property
    def setting(self) -> Setting:
        return (self.manifest and self.manifest.setting) or {}

    @property
    def command(self) -> Sequence[str] | None:
        return self.manifest.command if self.manifest else None

    @property
    def asked_model(self) -> str | None:
        return next((value for (_, name), value in self.conditions if name == MODEL), None)

    @property
    def names(self) -> list[str]:
        """The names of the system under test: as people gave them, or else as the harness did."""
        return sorted(self.subjects or filter(None, [self.model]))

    @property
    def given_subject(self) -> str | None:
        """The `--subject` that it was run with."""
        return self.manifest.subject if self.manifest else None

    @property
    def subject(self) -> str | None:
        return self.given_subject or next(iter(self.names), None)

    @property
    def is_unbound(self) -> bool:
        return not any(self.hashes.values())
