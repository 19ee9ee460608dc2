"""What the scripts that `install` writes call. It judges by every config in the snapshot."""

# Imports wait until git has something to do meanwhile.
from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from skewguard.base.report import Report, combined
from skewguard.repo import changes, hook_stage

if TYPE_CHECKING:
    from skewguard.config.context import Context


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("stage", choices=(*hook_stage.ON_CLIENT, hook_stage.SERVER))
    parser.add_argument("arguments", nargs="*", help="what git passes to the hook")


def execute(args: Namespace, context: Context) -> Report:
    if args.stage in hook_stage.READING_REFS:
        from skewguard.routes import refs

        lines = sys.stdin.buffer.read().decode(errors="replace")
        reports = refs.judge(context, lines, on_server=args.stage == hook_stage.SERVER)
    else:
        from skewguard.repo.stored import Index

        settings, finish = Index(context.repo, ["*.skewguard*"]), changes.begin_staged(context.repo)
        from skewguard.routes import commits

        reports = commits.judge_in_hook(context, settings, finish, None, every_config=True)
    # A hook that has nothing to say stays silent.
    return combined([report for report in reports if report.status])
