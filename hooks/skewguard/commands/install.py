"""Installs plain git hooks, for teams without the pre-commit framework.

Commits, merges and every pushed ref are checked. Hooks that are there keep running. With --server,
in a bare repository, it installs the pre-receive hook that --no-verify cannot skip.
"""

from argparse import ArgumentParser, Namespace

from skewguard.base.report import Report
from skewguard.config.context import Context
from skewguard.routes import installing


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--server", action="store_true", help="the pre-receive hook of a bare repo")
    parser.add_argument("--uninstall", action="store_true", help="put the hooks back as they were")


def execute(args: Namespace, context: Context) -> Report:
    if args.uninstall:
        return installing.uninstall(context.repo, args.server)
    return installing.install(context, args.server)
