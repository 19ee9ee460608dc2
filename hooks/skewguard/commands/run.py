"""Checks lockstep, runs a harness, and records what each of its results is of.

The harness finds the wanted ids in the file that SKEWGUARD_IDS names, and in place of {ids} in its
command. It finds the subject in SKEWGUARD_SUBJECT, and in place of {subject}. Results that are out
of date are out of its sight meanwhile. It finds a new seed in SKEWGUARD_SEED, and in
place of {seed}. Its exit status is returned.
Example: skewguard run --stale --subject M -- inspect eval t.py --model {subject} --sample-id {ids}
"""

import re
from argparse import REMAINDER, ArgumentParser, ArgumentTypeError, Namespace

from skewguard.base.patterns import Pattern
from skewguard.base.report import Report
from skewguard.commands import filled
from skewguard.config.context import Context
from skewguard.running import starting

TAKES_AN_OPTION = "--may-differ"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--results", action="append", default=[], metavar="PATH", help="default: gate.results"
    )
    parser.add_argument("--subject", type=filled, metavar="TEXT", help="default: subject.name")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument(
        "--stale", action="store_true", help="a top-up: only scenarios that lack a current result"
    )
    kind.add_argument(
        "--add", action="store_true", help="every scenario again, as further attempts"
    )
    parser.add_argument(
        "--shard", type=_shard, metavar="I/N", help="only part I of N of the scenarios, from 1/N"
    )
    parser.add_argument(
        "--may-differ",
        action="append",
        default=[],
        metavar="OPTION",
        help="a harness option, such as its seed, that may differ from the stored results'",
    )
    parser.add_argument(
        "command", nargs=REMAINDER, metavar="-- COMMAND", help="default: subject.command"
    )


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,6}) */ *(\d{1,6})", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ArgumentTypeError("shards are numbered from 1, so three are 1/3, 2/3 and 3/3")
    return int(match[1]), int(match[2])


def execute(args: Namespace, context: Context) -> Report:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    request = starting.Request(
        command,
        results=[Pattern(context.repo.from_root(path)) for path in args.results],
        subject=args.subject,
        is_top_up=args.stale,
        adds=args.add,
        shard=args.shard,
        may_differ=args.may_differ,
        keeps_stdout=args.format != "text",
    )
    return starting.run(context, request)
