"""What the scripts that `install` writes call. It judges by every config in the snapshot."""

import sys
from argparse import ArgumentParser, Namespace

from skewguard.base.report import Report, combined
from skewguard.config.context import Context
from skewguard.repo import changes, hook_stage
from skewguard.repo.stored import Index
from skewguard.routes import commits


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("stage", choices=(*hook_stage.ON_CLIENT, hook_stage.SERVER))
    parser.add_argument("arguments", nargs="*", help="what git passes to the hook")


def execute(args: Namespace, context: Context) -> Report:
    if args.stage in hook_stage.READING_REFS:
        from skewguard.routes import refs

        lines = sys.stdin.buffer.read().decode(errors="replace")
        reports = refs.judge(context, lines, on_server=args.stage == hook_stage.SERVER)
    else:
        settings, change = Index(context.repo, ["*.skewguard*"]), changes.staged(context.repo)
        reports = commits.judge_in_hook(context, settings, change, None, every_config=True)
    # A hook that has nothing to say stays silent.
    return combined([report for report in reports if report.status])
