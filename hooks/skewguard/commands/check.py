"""Checks that corpus and oracle are in lockstep, and that every opt-out has a waiver.

It judges the index inside a commit hook, the pushed commit inside a push hook, and otherwise the
working tree. Only inside a hook does a change that touches nothing guarded go through unchecked.
"""

from argparse import Namespace

from skewguard.base.report import Report
from skewguard.commands import Parser
from skewguard.config.context import Context
from skewguard.repo import changes, hook_stage
from skewguard.repo.stored import Commit, Index
from skewguard.routes import judging


def add_arguments(parser: Parser) -> None:
    parser.add_argument("--only", choices=(judging.LOCKSTEP, judging.FLAGS), help="one half only")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--staged", action="store_true", help="judge the index")
    which.add_argument("--worktree", action="store_true", help="judge the files on disk")
    which.add_argument("--rev", metavar="REV", help="judge a commit")
    which.add_argument("--range", metavar="A..B", help="judge each commit, and say when skew stood")


def execute(args: Namespace, context: Context) -> Report:
    repo = context.repo
    if args.range is not None:
        from skewguard.routes import ranges

        return ranges.judge(context, args.range, args.only)
    is_chosen = args.staged or args.worktree or args.rev is not None
    if not is_chosen and (push := hook_stage.push()):
        from skewguard.routes import pushes

        tip = Commit(repo, repo.require_commit(push.tip))
        return pushes.judge_nearest(context, tip, push.base, args.only)
    in_commit_hook = not is_chosen and hook_stage.is_committing()
    revision = args.rev if is_chosen or in_commit_hook else hook_stage.range_end()
    if revision is not None:
        commit = Commit(repo, repo.require_commit(revision))
        return judging.judge(context, commit, context.config(commit), args.only)
    snapshot = Index(repo) if args.staged or in_commit_hook else context.worktree()
    change = changes.staged(repo) if in_commit_hook else None
    config = context.config(snapshot)
    report = judging.judge(context, snapshot, config, args.only, change)
    return judging.with_hints(context, snapshot, config, report)
