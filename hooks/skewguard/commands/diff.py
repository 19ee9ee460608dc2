"""Shows a reviewer what a change does to scenarios, opt-outs and policy.

Like a pull request, it starts where HEAD left BASE. Without HEAD it takes the working tree. It only
informs, so it exits with 0, or with 2 if it could not read either side.
"""

from argparse import ArgumentParser, Namespace

from skewguard.base.report import Report
from skewguard.config.context import Context
from skewguard.review import diffing


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("base", metavar="BASE", help="the branch that the change goes into")
    parser.add_argument("head", metavar="HEAD", nargs="?", help="default: the working tree")


def execute(args: Namespace, context: Context) -> Report:
    return diffing.diff(context, args.base, args.head)
