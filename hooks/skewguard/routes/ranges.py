"""Judges each commit of a range."""

from collections.abc import Iterator, Sequence

from skewguard.base import progress
from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import is_within
from skewguard.base.report import COULD_NOT_CHECK, Report, Section, combined, worst_status
from skewguard.base.wording import count
from skewguard.config import config_file
from skewguard.config.context import Context
from skewguard.repo import history
from skewguard.repo.history import Revision
from skewguard.repo.stored import Commit
from skewguard.routes import LOCKSTEP, judging, removal, skew_periods
from skewguard.routes.skew_periods import SkewPeriod


def judge(context: Context, span: str, only: str | None) -> Report:
    if ".." not in span:
        raise CannotCheck(f"--range takes A..B; for the one commit, pass --rev {span}")
    revisions = history.revisions(context.repo, span)
    reports: dict[str, Report] = {}  # by commit
    judge_one = _Judge(context, only)
    for number, revision in enumerate(revisions, 1):
        progress.stage(f"commit {number:,} of {len(revisions):,}")
        if report := judge_one(revision):
            reports[revision.id] = report

    def is_skewed(commit: str) -> bool:
        if commit in reports:
            return _shows_skew(reports[commit])
        return _shows_skew(_Judge(context, LOCKSTEP)(Revision(commit, [], "", "")))

    judged = [revision for revision in revisions if revision.id in reports]
    outcome = _outcome(list(reports.values()), len(revisions) - len(judged))
    summary = f"Checked {count(len(judged), 'commit')} of {span}: {outcome}."
    return _report(summary, reports, skew_periods.find(judged, is_skewed))


class _Judge:
    def __init__(self, context: Context, only: str | None) -> None:
        self._context = context
        self._only = only
        self._folders: dict[str, list[str]] = {}  # those that have a config, by commit
        self._judged: set[str] = set()

    def __call__(self, revision: Revision) -> Report | None:
        """None for a commit from before adoption."""
        commit = Commit(self._context.repo, revision.id)
        try:
            reports = list(self._reports(commit, revision))
        except CannotCheck as error:
            dated = CannotCheck(f"in {commit.name}: {error.message}", error.path, error.line)
            return Report(status=COULD_NOT_CHECK, error=dated)
        if not reports:
            return None
        self._judged.add(revision.id)
        return combined(reports)

    def _reports(self, commit: Commit, revision: Revision) -> Iterator[Report]:
        context = self._context
        folders = self._folders[commit.id] = config_file.all_folders(commit)
        for parent in revision.parents:
            if removed := removal.check(self._folders_of(parent), folders, commit.name, parent):
                yield removed
                break
        if config := context.find_config(commit):
            yield judging.judge(context, commit, config, self._only, date=revision.date)
        elif not context.here or any(map(self._had_ours, revision.parents)):  # it has moved
            for folder in folders:
                local, config = context.within(folder), context.config_in(commit, folder)
                yield judging.judge(local, commit, config, self._only, date=revision.date)

    def _folders_of(self, commit: str) -> list[str]:
        if commit not in self._folders:
            self._folders[commit] = config_file.all_folders(Commit(self._context.repo, commit))
        return self._folders[commit]

    def _had_ours(self, commit: str) -> bool:
        here = self._context.here
        return commit in self._judged or any(is_within(here, f) for f in self._folders_of(commit))


def _shows_skew(report: Report | None) -> bool:
    """Also where lockstep could not be verified. An unreviewed opt-out alone is no skew."""
    if report is None:
        return False
    return bool(report.error) or any(f.suite or f.rule == "config-removed" for f in report.findings)


def _outcome(reports: Sequence[Report], passed_over: int) -> str:
    counts = {
        "with findings": sum(bool(report.findings) for report in reports),
        "unreadable": sum(bool(report.error) for report in reports),
        "from before adoption passed over": passed_over,
    }
    listed = ", ".join(f"{number:,} {what}" for what, number in counts.items() if number)
    return listed or "no findings"


def _report(summary: str, reports: dict[str, Report], periods: Sequence[SkewPeriod]) -> Report:
    findings = [
        finding._replace(commit=commit)
        for commit, report in reports.items()
        for finding in report.findings
    ]
    rows = [row for period in periods for row in period.rows()]
    last = next(reversed(reports.values()), Report())
    return Report(
        summary,
        worst_status([report.status for report in reports.values()]),
        findings,
        sections=[Section("Distrust any score from while skew stood", rows, complete=True)],
        advice=last.advice,
        data={"skew": [period.as_json() for period in periods]},
        error=next((report.error for report in reports.values() if report.error), None),
    )
