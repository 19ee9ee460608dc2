"""Checks that corpus and oracle are in lockstep, and that every opt-out has a waiver.

It judges the index inside a commit hook, the pushed commit inside a push hook, and otherwise the
working tree. Only inside a hook does a change that touches nothing guarded go through unchecked.
"""

from argparse import ArgumentParser, Namespace

from skewguard.base.report import Report
from skewguard.config.context import Context
from skewguard.repo import hook_stage
from skewguard.repo.stored import Commit, Index
from skewguard.routes import commits, judging


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--only", choices=(judging.LOCKSTEP, judging.FLAGS), help="one half only")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--staged", action="store_true", help="judge the index")
    which.add_argument("--worktree", action="store_true", help="judge the files on disk")
    which.add_argument("--rev", metavar="REV", help="judge a commit")
    which.add_argument("--range", metavar="A..B", help="judge each commit, and say when skew stood")


def execute(args: Namespace, context: Context) -> Report:
    if args.range is not None:
        from skewguard.routes import ranges

        return ranges.judge(context, args.range, args.only)
    if args.rev is not None:
        return commits.judge_commit(context, args.rev, args.only)
    if args.staged:
        return commits.judge_uncommitted(context, Index(context.repo), args.only)
    if args.worktree:
        return commits.judge_uncommitted(context, context.worktree(), args.only)
    return _as_the_hook_asks(context, args.only)


def _as_the_hook_asks(context: Context, only: str | None) -> Report:
    repo = context.repo
    if push := hook_stage.push():
        from skewguard.routes import pushes

        tip = Commit(repo, repo.require_commit(push.tip))
        return pushes.judge_nearest(context, tip, push.base, only)
    if hook_stage.is_committing():
        return commits.judge_in_hook(context, only)
    if revision := hook_stage.range_end():
        return commits.judge_commit(context, revision, only)
    return commits.judge_uncommitted(context, context.worktree(), only)
