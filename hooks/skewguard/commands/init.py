"""Adopts a corpus as it is: writes the config, and a first manifest unless you have one.

It finds the records, the id and the severity where the data leave one reading, and otherwise says
which option to pass. Where there is a config, it adds a suite. With --owner alone, it adds only the
hooks and the code owners. It keeps all that any file holds.
"""

from argparse import ArgumentParser, Namespace

from skewguard.adoption import adopting, survey, wiring_up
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
        help="the id field, __path__ or __content__; repeat it for an id of several",
    )
    parser.add_argument("--severity", type=filled, metavar="F", help="the severity field, or none")
    parser.add_argument(
        "--records",
        type=filled,
        metavar="F",
        help="the field that holds each file's scenarios, or .",
    )
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="F",
        help="a field to leave out of the hash",
    )
    parser.add_argument(
        "--by-lines", action="store_true", help="each line of a table or a text is one scenario"
    )
    parser.add_argument(
        "--declare", choices=("pins", "hash"), help="pins: branches merge without a conflict"
    )
    parser.add_argument(
        "--owner", type=filled, metavar="TEAM", help="also write the CODEOWNERS lines and the hooks"
    )
    oracle = parser.add_mutually_exclusive_group()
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
    if args.owner:
        wiring_up.check_owner(args.owner)
    if not (args.expected or args.expect or args.manifest):
        shape = (args.id, args.severity, args.records, args.ignore, args.by_lines, args.declare)
        if args.owner and not (args.corpus or any(shape)):
            return adopting.wire_up(context, args.owner)
        raise CannotCheck("say what is expected, with one of: --expect, --expected, --manifest")
    if args.declare and args.manifest:
        raise CannotCheck(
            "--declare is for a new manifest; for yours, run: skewguard sync --declare pins"
        )
    from_root = context.repo.from_root
    request = adopting.Request(
        corpus=list(map(from_root, args.corpus)),
        asked=survey.Asked(tuple(args.id), args.severity, args.records, args.expected),
        ignore=args.ignore,
        owner=args.owner,
        by_lines=args.by_lines,
        expect=args.expect,
        declares_pins=args.declare == "pins",
        manifest=args.manifest and from_root(args.manifest),
    )
    return adopting.adopt(context, request)
