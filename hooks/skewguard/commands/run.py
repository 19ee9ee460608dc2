"""Checks lockstep, runs a harness, and binds the results that it writes to both hashes.

The harness gets SKEWGUARD_CORPUS_HASH and SKEWGUARD_ORACLE_HASH, and its exit status is returned.
Example: skewguard run --subject model-7 -- pytest --junitxml results/junit.xml
"""

from argparse import REMAINDER, ArgumentParser, Namespace

from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern
from skewguard.base.report import Report
from skewguard.commands import filled
from skewguard.config.context import Context
from skewguard.gate import running


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--results", action="append", default=[], metavar="PATH", help="default: gate.results"
    )
    parser.add_argument("--subject", type=filled, metavar="TEXT", help="the system under test")
    parser.add_argument("command", nargs=REMAINDER, metavar="-- COMMAND", help="the harness")


def execute(args: Namespace, context: Context) -> Report:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise CannotCheck("name the harness after --, as in: skewguard run -- pytest")
    results = [Pattern(context.repo.from_root(path)) for path in args.results]
    return running.run(context, command, results, args.subject)
