"""Adopts a corpus as it is: writes the config, and a first manifest unless you have one.

It finds the records, the id and the severity where the data leave one reading, and otherwise says
which option to pass. It overwrites nothing.
"""

from argparse import ArgumentParser, Namespace

from skewguard.adoption import adopting, survey
from skewguard.base.errors import CannotCheck
from skewguard.base.report import Report
from skewguard.commands import filled
from skewguard.config.context import Context


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpus", nargs="*", metavar="CORPUS", help="files or folders")
    parser.add_argument(
        "--id",
        action="append",
        default=[],
        metavar="F",
        help="the id field; repeat it for an id of several",
    )
    parser.add_argument("--severity", metavar="F", help="the severity field, or none")
    parser.add_argument(
        "--records", metavar="F", help="the field that holds each file's scenarios, or ."
    )
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="F",
        help="a field to leave out of the hash",
    )
    parser.add_argument(
        "--declare", choices=("pins", "hash"), help="pins: branches merge without a conflict"
    )
    oracle = parser.add_mutually_exclusive_group(required=True)
    oracle.add_argument(
        "--expected", type=filled, metavar="F", help="the field that holds each expectation"
    )
    oracle.add_argument(
        "--expect", type=filled, metavar="VALUE", help="one expectation for every scenario"
    )
    oracle.add_argument(
        "--manifest", type=filled, metavar="PATH", help="the manifest that your own builder writes"
    )


def execute(args: Namespace, context: Context) -> Report:
    if args.declare and args.manifest:
        raise CannotCheck(
            "--declare is for a new manifest; for yours, run: skewguard sync --declare pins"
        )
    from_root = context.repo.from_root
    request = adopting.Request(
        corpus=list(map(from_root, args.corpus)),
        asked=survey.Asked(tuple(args.id), args.severity, args.records),
        ignore=args.ignore,
        expected=args.expected,
        expect=args.expect,
        declares_pins=args.declare == "pins",
        manifest=args.manifest and from_root(args.manifest),
    )
    return adopting.adopt(context, request)
