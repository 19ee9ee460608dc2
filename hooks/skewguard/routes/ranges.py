"""Judges each commit of a range."""

from collections.abc import Sequence

from skewguard.base import progress
from skewguard.base.errors import CannotCheck
from skewguard.base.report import COULD_NOT_CHECK, Report, Section, worst_status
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
    for number, revision in enumerate(revisions, 1):
        progress.stage(f"commit {number:,} of {len(revisions):,}")
        if report := _judge_one(context, revision, only):
            reports[revision.id] = report

    def is_skewed(commit: str) -> bool:
        if commit in reports:
            return _shows_skew(reports[commit])
        return _shows_skew(_judge_one(context, Revision(commit, [], "", ""), LOCKSTEP))

    judged = [revision for revision in revisions if revision.id in reports]
    outcome = _outcome(list(reports.values()), len(revisions) - len(judged))
    summary = f"Checked {count(len(judged), 'commit')} of {span}: {outcome}."
    return _report(summary, reports, skew_periods.find(judged, is_skewed))


def _judge_one(context: Context, revision: Revision, only: str | None) -> Report | None:
    """None for a commit from before adoption."""
    commit = Commit(context.repo, revision.id)
    try:
        if config := context.find_config(commit):
            return judging.judge(context, commit, config, only, date=revision.date)
        return _without_config(context, commit, revision.parents)
    except CannotCheck as error:
        dated = CannotCheck(f"in {commit.name}: {error.message}", error.path, error.line)
        return Report(status=COULD_NOT_CHECK, error=dated)


def _without_config(context: Context, commit: Commit, parents: Sequence[str]) -> Report | None:
    repo = context.repo
    for parent in parents:
        folder = config_file.nearest_folder(Commit(repo, parent), repo.prefix)
        if folder is not None:
            return removal.config_removed(config_file.path_in(folder), commit.name, parent)
    if config_file.all_folders(commit) and not repo.prefix:
        raise context.no_config(commit)
    return None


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
