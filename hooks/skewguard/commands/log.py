"""Lists the runs that the ledger and the stored results know of, the newest first.

A run's id is what `skewguard waive --run` takes.
"""

from argparse import ArgumentParser, Namespace

from skewguard.base.report import Report
from skewguard.commands import filled
from skewguard.config.context import Context
from skewguard.review import run_log


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--runs", action="store_true", required=True, help="list the runs")
    parser.add_argument("--subject", type=filled, metavar="TEXT", help="only those of this system")


def execute(args: Namespace, context: Context) -> Report:
    return run_log.report(context, args.subject)
