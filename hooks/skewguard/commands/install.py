"""Installs plain git hooks, for teams without the pre-commit framework.

Commits, merges and every pushed ref are checked. Hooks that are there keep running. With --server,
in a bare repository, it installs the pre-receive hook that --no-verify cannot skip. Where husky or
lefthook manages the hooks, it writes to their files.
"""

from argparse import ArgumentParser, Namespace

from skewguard.base.report import Report
from skewguard.config.context import Context
from skewguard.routes import installing


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--server", action="store_true", help="the pre-receive hook of a bare repo")
    parser.add_argument("--uninstall", action="store_true", help="put the hooks back as they were")
    parser.add_argument(
        "--shared", action="store_true", help="also where a global core.hooksPath shares them"
    )


def execute(args: Namespace, context: Context) -> Report:
    if args.uninstall:
        return installing.uninstall(context.repo, args.server, args.shared)
    return installing.install(context, args.server, args.shared)
