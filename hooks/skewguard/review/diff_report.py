"""Lays out what `diff` found, with what could make a promotion easier first."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from skewguard.base.errors import place
from skewguard.base.findings import Finding
from skewguard.base.report import Report, Section
from skewguard.base.severities import label
from skewguard.base.wording import brief, count, revealed, some
from skewguard.optouts.codeowners import Owners
from skewguard.review.differences import OptOutDifferences, Row
from skewguard.review.scenario_changes import REST, RISKY, ScenarioChange, severity_rank
from skewguard.review.suite_diff import SuiteDiff


class Found(NamedTuple):
    heading: str
    suites: Mapping[str, SuiteDiff]
    opt_outs: OptOutDifferences
    loosened: Sequence[Finding]
    wiring: Mapping[str, Sequence[str]]  # each changed file, with its jobs that matter
    other_files: Sequence[str]  # guarded files that changed, and that no list above explains
    reviewers: Mapping[Owners, list[str]]


def report(found: Found, reveal: bool) -> Report:
    suites, opt_outs = found.suites, found.opt_outs
    verdicts = [
        line
        for name, suite in suites.items()
        for change in suite.verdicts
        for line in change.sentences(name)
    ]
    who = [(" ".join(owners) or "nobody", some(paths)) for owners, paths in found.reviewers.items()]
    wiring = [(path, ", ".join(jobs)) for path, jobs in found.wiring.items()]
    sections = [
        Section("Changed wiring", wiring, complete=True),
        _of_rows("New opt-outs", opt_outs.opt_outs_added)._replace(complete=True),
        _of_rows("New or changed waivers", opt_outs.waivers_added)._replace(complete=True),
        *_scenario_sections(suites, RISKY, reveal),
        *_scenario_sections(suites, REST, reveal),
        Section(
            "Pinned files changed",
            [[path] for s in suites.values() for path in s.found.files_changed],
        ),
        _of_rows("Opt-outs removed", opt_outs.opt_outs_removed),
        _of_rows("Waivers removed", opt_outs.waivers_removed),
        Section("Other guarded files that changed", [[p] for p in found.other_files]),
        Section("Who must review", who),
    ]
    return Report(
        findings=found.loosened,
        sections=sections,
        data=_data(found, reveal),
        informs=True,
        lead=[*verdicts, f"{found.heading}: {_summary(found)}."],
        after_change=[
            change.after.evaluation.verdict._replace(baseline=change.baseline)
            for suite in suites.values()
            for change in suite.verdicts
            if change.after.evaluation
        ],
    )


def _of_rows(title: str, rows: Sequence[Row]) -> Section:
    return Section(title, list(map(_cells, rows)))


def _cells(row: Row) -> list[str]:
    if "scenario" in row:  # in the columns of an opt-out's waiver; its key tells a reader nothing
        what = {"subject": f"may fail on {row['subject']}", "rule": "known failure"}
        row = {
            "id": row["scenario"],
            "suite": row["suite"],
            **what,
            "reason": row["reason"],
            "expires": row["expires"],
        }
    return [cell or "" for cell in row.values()]


def _scenario_sections(
    suites: Mapping[str, SuiteDiff], kinds: Sequence[str], reveal: bool
) -> list[Section]:
    """The list with the worst severity comes first."""
    ranked: list[tuple[int, int, Section]] = []
    for name, suite in suites.items():
        where = f" in {name}" if len(suites) > 1 else ""
        for kind in kinds:
            if changes := [change for change in suite.scenarios if change.kind == kind]:
                rows = [_row(change, suite, reveal) for change in changes]
                section = Section(f"{kind}{where}: {_counted(changes)}", rows, kind in RISKY)
                ranked.append(
                    (severity_rank(changes[0].severity, suite.order), len(ranked), section)
                )
    return [section for _, _, section in sorted(ranked)]


def _counted(changes: Sequence[ScenarioChange]) -> str:
    counts = Counter(label(change.severity) for change in changes)
    if list(counts) == [None]:
        return count(len(changes), "scenario")
    return some([f"{number:,} {brief(name or 'unlabelled')}" for name, number in counts.items()])


def _row(change: ScenarioChange, suite: SuiteDiff, reveal: bool) -> tuple[str, ...]:
    latest = change.latest
    what = "; ".join(_described(change, suite, reveal))
    return latest.id, _severity(change), place(latest.path, latest.line), what


def _severity(change: ScenarioChange) -> str:
    states = filter(None, (change.old, change.new))
    labels = dict.fromkeys(label(state.severity) for state in states)
    if list(labels) == [None]:
        return ""
    return " → ".join(brief(name or "none") for name in labels)


def _described(change: ScenarioChange, suite: SuiteDiff, reveal: bool) -> Iterator[str]:
    def shown(value: Any) -> str:
        if value is None:
            return "nothing"
        return revealed(value) if reveal else brief(value)

    old, latest = change.old, change.latest
    if old and change.expects_otherwise:
        yield f"expects {shown(old.expectation)} → {shown(latest.expectation)}"
    else:
        yield f"expects {shown(latest.expectation)}"
    if old and old.id != latest.id:
        yield f"was {old.id}"
    edits = change.edits.without(*suite.implied)
    if reveal:
        yield from edits.revealed()
    elif edits.all:
        yield f"changed: {some(edits.names())}"


def _summary(found: Found) -> str:
    def total(kind: str) -> int:
        return sum(len(getattr(suite.found, kind)) for suite in found.suites.values())

    opt_outs, edited = found.opt_outs, total("changed") - total("relabelled")
    counts = [
        (len(found.loosened), "setting", "loosened"),
        (len(found.wiring), "file", "with changed wiring"),
        (len(opt_outs.opt_outs_added), "opt-out", "added"),
        (len(opt_outs.waivers_added), "waiver", "written"),
        (total("expectations_changed"), "expectation", "changed"),
        *((total(kind), "scenario", kind) for kind in ("removed", "relabelled")),
        (edited, "scenario", "changed"),
        *((total(kind), "scenario", kind) for kind in ("renamed", "added")),
        (total("files_changed"), "pinned file", "changed"),
        (len(opt_outs.opt_outs_removed), "opt-out", "removed"),
        (len(opt_outs.waivers_removed), "waiver", "removed"),
        (len(found.other_files), "other guarded file", "changed"),
    ]
    parts = [f"{count(number, noun)} {verb}" for number, noun, verb in counts if number]
    return ", ".join(parts) or "no change to scenarios, results, opt-outs or policy"


def _data(found: Found, reveal: bool) -> dict[str, Any]:
    suites = found.suites
    return {
        "suites": {name: suite.found._asdict() for name, suite in suites.items()},
        "verdicts_by_suite": {name: _verdicts(suite) for name, suite in suites.items()},
        "scenarios": [
            _as_json(name, change, reveal)
            for name, suite in suites.items()
            for change in suite.scenarios
        ],
        **found.opt_outs._asdict(),
        "wiring_changed": [{"path": path, "jobs": jobs} for path, jobs in found.wiring.items()],
        "other_files": found.other_files,
        "reviewers": [
            {"owners": owners, "paths": paths} for owners, paths in found.reviewers.items()
        ],
    }


def _verdicts(suite: SuiteDiff) -> dict[str, Any]:
    """Those of its worst subject, and where it has several, of each."""
    worst, *others = suite.verdicts
    each = [{"subject": change.subject, **change.as_json()} for change in suite.verdicts]
    return {**worst.as_json(), "by_subject": each} if others else worst.as_json()


def _as_json(suite: str, change: ScenarioChange, reveal: bool) -> dict[str, Any]:
    latest = change.latest
    fields = {
        "suite": suite,
        "scenario": latest.id,
        "severity": change.severity and brief(change.severity),
        "is_risky": change.kind in RISKY,
        "path": latest.path,
        "line": latest.line,
        "fields": change.edits.names(),
    }
    return {**fields, "edits": change.edits.revealed()} if reveal else fields
