"""One file a command, imported only when called.

Each has `add_arguments(parser)` and `execute(args, context) -> Report`, and its docstring is its
help. One with `TAKES_COMMAND` gets all that follows `--` as `args.command`, and
`TAKES_AN_OPTION` names an option whose value starts with a dash.
"""

import argparse
import re

COMMANDS = {
    "init": "Adopt a corpus: write the config and a first manifest",
    "check": "Check lockstep and opt-outs in the index, the working tree or commits",
    "sync": "Accept the changes that you name into the manifest",
    "hash": "Print the corpus and oracle hashes",
    "waive": "Record an opt-out, a known failure or a faulty run for code owners to review",
    "run": "Run a harness, on all scenarios or the stale ones, and record the run",
    "regrade": "Grade stored answers again under today's judge, with no call to the subject",
    "gate": "Judge stored results: integrity first, then safety",
    "explain": "Show one scenario: its checks, its stored results, and why each counts or not",
    "log": "List the runs in the ledger, with their ids",
    "promote": "Run the gate and then, only if it passes, the command that acts on the score",
    "diff": "Show a reviewer what a change does to scenarios, opt-outs and policy",
    "install": "Install plain git hooks, or a server's pre-receive hook",
    "doctor": "Say whether this repo is really protected",
    "hook": "",  # what `install` has git call
}


def filled(text: str) -> str:
    """The type of an option that must not be empty."""
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty; is a variable unset?")
    return text


def add_all_configs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--all-configs", action="store_true", help="by every config in the repo, not the nearest"
    )


def add_baseline(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--baseline",
        type=filled,
        metavar="REV_OR_RESULTS",
        help="compare with the results stored at a commit, or with other results",
    )
    parser.add_argument(
        "--baseline-subject",
        type=filled,
        metavar="TEXT",
        help="the subject to compare with: in the baseline, or else among today's results",
    )
    parser.add_argument(
        "--max-regressions", type=_count, metavar="N", help="the most scenarios that may newly fail"
    )
    parser.add_argument(
        "--max-broken",
        type=_count,
        metavar="N",
        help="the most scenarios that may be worse beyond chance",
    )
    parser.add_argument(
        "--max-drop",
        type=_share,
        metavar="SHARE",
        help="how far the attempt rate may fall, such as 0.02",
    )


def limits(args: argparse.Namespace) -> dict[str, float]:
    """The `--max-` options that were given, by what they limit."""
    given = vars(args).items()
    return {name[4:]: value for name, value in given if name[:4] == "max_" and value is not None}


def _share(text: str) -> float:
    if not re.fullmatch(r"0?\.\d+|0", text.strip()):
        raise argparse.ArgumentTypeError("it must be a share below 1, such as 0.02 for two points")
    return float(text)


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("it must be a whole number, 0 or more")
    return int(text)
