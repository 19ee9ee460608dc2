"""Shows a reviewer what a change does to the verdict, policy and scenarios, riskiest first.

Like a pull request, it starts where HEAD left BASE. Without HEAD it takes the working tree. It only
informs, so it exits with 0, or with 2 if it could not read either side. Where results are not
committed, name them: a folder, a file or a glob, from which each suite takes its own.
"""

from argparse import ArgumentParser, Namespace

from skewguard.base.report import Report
from skewguard.commands import add_all_configs, filled
from skewguard.config.context import Context
from skewguard.review import diffing


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("base", metavar="BASE", help="the branch that the change goes into")
    parser.add_argument("head", metavar="HEAD", nargs="?", help="default: the working tree")
    for option, about in (
        ("--results", "results on disk, for HEAD and, without --base-results, for BASE"),
        ("--base-results", "results on disk, for BASE"),
    ):
        parser.add_argument(
            option,
            type=filled,
            action="append",
            default=[],
            metavar="PATH",
            help=f"{about}; may be repeated",
        )
    parser.add_argument("--reveal", action="store_true", help="show the values, scenario text too")
    add_all_configs(parser)


def execute(args: Namespace, context: Context) -> Report:
    return diffing.diff(
        context,
        args.base,
        args.head,
        results=args.results,
        base_results=args.base_results,
        reveal=args.reveal,
        all_configs=args.all_configs,
    )
