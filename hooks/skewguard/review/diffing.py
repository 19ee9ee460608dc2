"""Compares the two sides of a change, from where it left its base."""

from skewguard.base.report import Advice, Report
from skewguard.base.wording import shell_word
from skewguard.config.context import Context
from skewguard.optouts.codeowners import CodeOwners, Owners
from skewguard.repo import changes, history
from skewguard.repo.changes import Change
from skewguard.repo.snapshot import Snapshot
from skewguard.repo.stored import Commit
from skewguard.review import diff_report, differences, loosening
from skewguard.review.version import Version


def diff(context: Context, base_name: str, head_name: str | None) -> Report:
    """Without a head, the change ends at the working tree."""
    repo = context.repo
    base, head = repo.require_commit(base_name), repo.require_commit(head_name or "HEAD")
    fork = history.merge_base(repo, base, head)
    start = fork or base
    end: Snapshot
    if head_name:
        end, change = Commit(repo, head), changes.between(repo, start, head)
    else:
        end, change = context.worktree(), changes.since(repo, start)
    old, new = Version(context, Commit(repo, start)), Version(context, end)
    if not old.states and not new.states:
        context.suites(context.config(end))  # says what is missing

    loosened = [
        finding._replace(fix=f"git checkout {start[:12]} -- {shell_word(f':/{finding.path}')}")
        for finding in loosening.findings(old, new)
    ]
    guarded = {*old.guarded_paths, *new.guarded_paths}
    report = diff_report.report(
        f"From {old.snapshot.name} to {new.snapshot.name}",
        {name: (old.side(name), new.side(name)) for name in {**old.states, **new.states}},
        differences.of_opt_outs(old.steps, new.steps, old.waivers, new.waivers),
        loosened,
        _reviewers(CodeOwners(Commit(repo, base)), change, guarded),
    )
    return report._replace(advice=_notes(new, fork), data={"base": start, **report.data})


def _reviewers(
    owners: CodeOwners, change: Change | None, guarded: set[str]
) -> dict[Owners, list[str]]:
    """`owners` are the base branch's, as the forges have it."""
    paths_by_owners: dict[Owners, list[str]] = {}
    for path in change.paths if change else ():
        who = owners.of(path)
        if who or path in guarded:
            paths_by_owners.setdefault(who, []).append(path)
    return paths_by_owners


def _notes(new: Version, fork: str | None) -> list[Advice]:
    notes = [
        Advice(f"The suite {name} is out of lockstep after this change.")
        for name, state in new.states.items()
        if state.is_skewed
    ]
    if not fork:
        notes.append(
            Advice("This clone has no commit that both share, so BASE itself was compared.")
        )
    return notes
