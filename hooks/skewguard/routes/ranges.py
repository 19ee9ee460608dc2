"""Judges each commit of a range, and says between which commits skew stood."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from skewguard.base import progress
from skewguard.base.errors import CannotCheck
from skewguard.base.report import COULD_NOT_CHECK, Report, Section, worst_status
from skewguard.base.wording import count
from skewguard.config import config_file
from skewguard.config.context import Context
from skewguard.repo import history
from skewguard.repo.history import Revision
from skewguard.repo.stored import Commit
from skewguard.routes import judging, pushes


@dataclass
class _Spell:
    """Commits that are skewed one after another."""

    began: Revision
    began_before_range: bool
    ended: Revision | None = None
    commits: list[str] = field(default_factory=list)


def judge(context: Context, span: str, only: str | None) -> Report:
    if ".." not in span:
        raise CannotCheck(f"--range takes A..B; for the one commit, pass --rev {span}")
    revisions = history.revisions(context.repo, span)
    judged: list[tuple[Revision, Report]] = []
    for number, revision in enumerate(revisions, 1):
        progress.stage(f"commit {number:,} of {len(revisions):,}")
        if report := _judge_one(context, revision, only):
            judged.append((revision, report))

    reports = [report for _, report in judged]
    errors = [report.error for report in reports if report.error]
    counts = {
        "with findings": sum(bool(report.findings) for report in reports),
        "unreadable": len(errors),
        "from before adoption passed over": len(revisions) - len(judged),
    }
    outcome = ", ".join(f"{number:,} {what}" for what, number in counts.items() if number)
    spells = _spells(context, judged)
    rows = [row for spell in spells for row in _rows(spell)]
    return Report(
        summary=f"Checked {count(len(judged), 'commit')} of {span}: {outcome or 'no findings'}.",
        status=worst_status([report.status for report in reports]),
        findings=[f._replace(commit=at.id) for at, report in judged for f in report.findings],
        sections=[Section("Distrust any score from while skew stood", rows, complete=True)],
        advice=reports[-1].advice if reports else (),
        data={"skew": list(map(_as_json, spells))},
        error=errors[0] if errors else None,
    )


def _judge_one(context: Context, revision: Revision, only: str | None) -> Report | None:
    """None for a commit from before adoption."""
    repo, commit = context.repo, Commit(context.repo, revision.id)
    try:
        if config := context.find_config(commit):
            return judging.judge(context, commit, config, only, date=revision.date)
        for parent in revision.parents:
            if (
                folder := config_file.nearest_folder(Commit(repo, parent), repo.prefix)
            ) is not None:
                return pushes.config_removed(config_file.path_in(folder), commit.name, parent)
        if config_file.all_folders(commit) and not repo.prefix:
            context.config(commit)  # says which -C is missing
    except CannotCheck as error:
        dated = CannotCheck(f"in {commit.name}: {error.message}", error.path, error.line)
        return Report(status=COULD_NOT_CHECK, error=dated)
    return None


def _is_skewed(report: Report | None) -> bool:
    """Also where lockstep could not be verified. An unreviewed opt-out alone is no skew."""
    if report is None:
        return False
    return bool(report.error) or any(f.suite or f.rule == "config-removed" for f in report.findings)


def _spells(context: Context, judged: Sequence[tuple[Revision, Report]]) -> list[_Spell]:
    spells: list[_Spell] = []
    spell_at: dict[str, _Spell] = {}
    in_range = {revision.id for revision, _ in judged}
    for revision, report in judged:
        running = [spell_at[parent] for parent in revision.parents if parent in spell_at]
        if not _is_skewed(report):
            for spell in running:
                spell.ended = spell.ended or revision
            continue
        if not running:
            outside = (Revision(id_, [], "", "") for id_ in revision.parents if id_ not in in_range)
            before = (_judge_one(context, parent, judging.LOCKSTEP) for parent in outside)
            spells.append(_Spell(revision, any(map(_is_skewed, before))))
        spell = spell_at[revision.id] = running[0] if running else spells[-1]
        spell.commits.append(revision.id)
        spell.ended = None
    return spells


def _rows(spell: _Spell) -> Iterator[tuple[str, ...]]:
    def row(what: str, revision: Revision) -> tuple[str, ...]:
        return what, revision.id[:10], revision.date, revision.subject[:60]

    yield row("began before" if spell.began_before_range else "began at", spell.began)
    length = count(len(spell.commits), "commit")
    if spell.ended:
        yield row(f"ended after {length}, at", spell.ended)
    else:
        yield f"has not ended after {length}", "", "", ""


def _as_json(spell: _Spell) -> dict[str, Any]:
    return {**vars(spell), "began": spell.began.id, "ended": spell.ended and spell.ended.id}
