"""Judges each commit of a range, and says between which commits skew stood."""

from typing import Any

from skewguard import progress
from skewguard.commands.shared import judging, pushes
from skewguard.commands.shared.context import Context
from skewguard.errors import CannotCheck
from skewguard.model import COULD_NOT_CHECK, FINDINGS, FINE, Advice, Finding, Report, Section
from skewguard.readers import config as config_file
from skewguard.repo import history
from skewguard.repo.history import Revision
from skewguard.repo.stored import Commit
from skewguard.wording import count


class _Spell:
    """Commits that are skewed one after another."""

    def __init__(self, began: Revision, is_inherited: bool) -> None:
        self.began = began
        self.is_inherited = is_inherited  # from before the range
        self.ended: Revision | None = None
        self.commits: list[str] = []


def judge(context: Context, span: str, only: str | None) -> Report:
    if ".." not in span:
        raise CannotCheck(f"--range takes A..B; for the one commit, pass --rev {span}")
    revisions = history.revisions(context.repo, span)
    findings: list[Finding] = []
    errors: list[CannotCheck] = []
    spells: list[_Spell] = []
    spell_at: dict[str, _Spell] = {}
    in_range = {revision.id for revision in revisions}
    skipped, advice = 0, list[Advice]()
    for number, revision in enumerate(revisions, 1):
        progress.doing(f"commit {number:,} of {len(revisions):,}")
        running = [spell_at[parent] for parent in revision.parents if parent in spell_at]
        try:
            report = _judge_one(context, revision, only)
        except CannotCheck as error:
            errors.append(
                CannotCheck(
                    f"in commit {revision.id[:10]}: {error.message}", error.path, error.line
                )
            )
            report = None
        else:
            skipped += report is None
            if report is None:
                continue
            findings += (finding._replace(commit=revision.id) for finding in report.findings)
            advice = list(report.advice)
        if report is None or any(f.suite or f.rule == "config-removed" for f in report.findings):
            if not running:
                outside = [parent for parent in revision.parents if parent not in in_range]
                running = [_Spell(revision, any(_is_skewed(context, parent) for parent in outside))]
                spells += running
            spell_at[revision.id] = running[0]
            running[0].commits.append(revision.id)
            running[0].ended = None
        else:
            for spell in running:
                spell.ended = spell.ended or revision

    faulty = len({finding.commit for finding in findings})
    summary = (
        f"Checked {count(len(revisions) - skipped, 'commit')} of {span}: {faulty:,} with findings"
    )
    summary += f", {len(errors):,} unreadable" * bool(
        errors
    ) + f", {skipped:,} from before adoption passed over" * bool(skipped)
    rows = [row for spell in spells for row in _rows(spell)]
    return Report(
        summary=f"{summary}.",
        status=COULD_NOT_CHECK if errors else FINDINGS if findings else FINE,
        findings=findings,
        sections=[Section("Distrust any score from these commits", rows, complete=True)],
        advice=advice,
        data={"skew": list(map(_as_json, spells))},
        error=errors[0] if errors else None,
    )


def _judge_one(context: Context, revision: Revision, only: str | None) -> Report | None:
    """None for a commit from before adoption."""
    commit = Commit(context.repo, revision.id)
    if config := context.find_config(commit):
        return judging.judge(context, commit, config, only, date=revision.date)
    for parent in revision.parents:
        folder = config_file.nearest_folder(Commit(context.repo, parent), context.repo.prefix)
        if folder is not None:
            return pushes.config_removed(config_file.path_in(folder), commit.name, parent)
    if config_file.all_folders(commit) and not context.repo.prefix:
        context.config(commit)  # says which -C is missing
    return None


def _is_skewed(context: Context, commit: str) -> bool:
    try:
        report = _judge_one(context, Revision(commit, [], "", ""), judging.LOCKSTEP)
    except CannotCheck:
        return True
    return bool(report and report.findings)


def _rows(spell: _Spell) -> list[tuple[str, ...]]:
    def row(what: str, revision: Revision) -> tuple[str, ...]:
        return what, revision.id[:10], revision.date, revision.subject[:60]

    length = count(len(spell.commits), "commit")
    began = row(
        "skewed before the range, and at" if spell.is_inherited else "skew began at", spell.began
    )
    return [
        began,
        row(f"ended after {length} at", spell.ended)
        if spell.ended
        else (f"not ended after {length}", "", "", ""),
    ]


def _as_json(spell: _Spell) -> dict[str, Any]:
    return {
        "began": spell.began.id,
        "began_before_range": spell.is_inherited,
        "ended": spell.ended and spell.ended.id,
        "commits": spell.commits,
    }
