"""Finds the failures that a branch committed and then lost again, which neither side shows."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from skewguard.base.errors import CannotCheck
from skewguard.config.context import Context
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo import changes
from skewguard.repo.changes import Change
from skewguard.repo.stored import Commit
from skewguard.review import side_results, system_changes, was_failing
from skewguard.review.side_results import SideResults
from skewguard.review.was_failing import Gone

MOST_COMMITS = 20  # each takes as long as a gate


def commits(state: SuiteState, start: str, head: str) -> list[str]:
    """Those after `start` that change the suite's results, the newest first."""
    roots = [f":(literal){one.root}" if one.root else "." for one in state.suite.results]
    if not roots:
        return []
    # Only the branch's own: what it merged in is reviewed where that came from.
    span = ("--first-parent", "--no-merges", f"{start}..{head}")
    return (state.snapshot.repo.attempt("rev-list", *span, "--", *roots) or "").split()


def lost(
    context: Context, commit_id: str, new: SideResults, renamed: Mapping[str, str]
) -> Iterator[Gone]:
    """Those of this commit, if it had today's system."""
    assert new.state
    repo, end, suite = context.repo, new.state.snapshot, new.state.suite
    if isinstance(end, Commit):
        change = changes.between(repo, commit_id, end.id) or Change([], [])
    else:
        change = changes.since(repo, commit_id) or Change([], [])
    commit = Commit(repo, commit_id)
    if not any(suite.holds_results(path) and commit.has(path) for path in change.paths):
        return  # its files are all still there
    with suppress(CannotCheck):  # work in progress need not be readable
        config = context.config_in(commit, new.state.config.folder)
        for earlier in (one for one in config.suites if one.name == suite.name):
            old = side_results.load(context, SuiteState(commit, config, earlier, context.cache))
            shared = system_changes.between(old, new, change)
            if not shared.system:
                for gone in was_failing.of_results(old, new, shared, renamed):
                    yield gone._replace(commit=commit_id)
