"""Shows one scenario: where it is, what is expected of it, and the checks that it falls under.

For each subject it lists the stored results, and says why each counts or does not. It judges
nothing, so it also works where the gate gives no score.
"""

from argparse import ArgumentParser, Namespace

from skewguard.base.patterns import Pattern
from skewguard.base.report import Report
from skewguard.commands import filled
from skewguard.config.context import Context
from skewguard.results.table import Asked
from skewguard.review import explain_report, explaining


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", type=filled, metavar="ID", help="the scenario's id")
    parser.add_argument("--subject", type=filled, metavar="TEXT", help="this system's results only")
    parser.add_argument(
        "--results",
        type=filled,
        action="append",
        default=[],
        metavar="PATH",
        help="in place of gate.results; may be repeated",
    )
    parser.add_argument(
        "--reveal",
        action="store_true",
        help="also show scenario text: the input, the answer and the grader's explanation",
    )


def execute(args: Namespace, context: Context) -> Report:
    named = [Pattern(context.repo.from_root(typed)) for typed in args.results]
    suites = explaining.explain(context, Asked(args.id, args.reveal), named, args.subject)
    return explain_report.report(args.id, suites, args.reveal)
