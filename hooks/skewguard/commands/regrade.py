"""Grades stored answers again under today's judge, and never calls the subject.

The command, or oracle.regrade, starts once for each results file with stale or missing grades. It
rewrites the copy at {results}, and finds the wanted ids in the file that SKEWGUARD_IDS names.
Example: skewguard regrade -- python oracle/judge.py {results}
"""

from argparse import ArgumentParser, Namespace

from skewguard.base.report import Report
from skewguard.commands import filled
from skewguard.config.context import Context
from skewguard.running import regrading

TAKES_COMMAND = True


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] [-- COMMAND ...]"
    parser.add_argument("--subject", type=filled, metavar="TEXT", help="default: every subject")


def execute(args: Namespace, context: Context) -> Report:
    request = regrading.Request(args.command, args.subject, keeps_stdout=args.format != "text")
    return regrading.regrade(context, request)
