"""Records or renews a waiver, in a file that its code owners must review.

PATH:LINE is the place of an opt-out, as `skewguard check` prints it. --scenario accepts a known
failure for now, and needs --subject, --reason and --expires. --run takes a run as never made;
`skewguard log --runs` lists their ids.
"""

from argparse import ArgumentParser, Namespace

from skewguard.base.errors import CannotCheck
from skewguard.base.report import Report
from skewguard.commands import filled
from skewguard.config.context import Context
from skewguard.optouts import waivers_file, waiving
from skewguard.optouts.opt_out_state import OptOutState
from skewguard.optouts.waivers import REASON, WaivedRun, today
from skewguard.repo import locks
from skewguard.review import run_log


def add_arguments(parser: ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("place", nargs="?", metavar="PATH:LINE", help="the opt-out")
    what.add_argument(
        "--scenario", type=filled, metavar="ID", help="a scenario that is known to fail"
    )
    what.add_argument("--run", type=filled, metavar="ID", help="a run that went wrong")
    what.add_argument("--prune", action="store_true", help="drop expired and stale waivers")
    parser.add_argument(
        "--subject", type=filled, metavar="NAME_OR_GLOB", help="the system that may fail it"
    )
    parser.add_argument("--reason", metavar="TEXT", help="why this is safe (required)")
    parser.add_argument("--expires", metavar="DATE", help="its last day in UTC, as YYYY-MM-DD")


def execute(args: Namespace, context: Context) -> Report:
    if args.subject and not args.scenario:
        raise CannotCheck("--subject goes with --scenario")
    with locks.editing(context.repo.git_dir):
        snapshot = context.worktree()
        state = OptOutState(context, snapshot, context.config(snapshot))
        if args.prune:
            return waiving.prune(context, state)
        if args.scenario:
            return waiving.waive_failure(context, state, _failure_request(args))
        if args.run:
            run = run_log.known(context, args.run.strip().lower())
            waiver = WaivedRun(run, _required_reason(args), _last_day(args.expires))
            return waiving.waive_run(context, state, waiver)
        return waiving.waive(context, state, _request(args))


def _failure_request(args: Namespace) -> waiving.FailureRequest:
    reason, last_day = _reason(args), _last_day(args.expires)
    if not (args.subject and reason and last_day):
        given = {
            "--subject NAME_OR_GLOB": args.subject,
            "--reason TEXT": reason,
            "--expires YYYY-MM-DD": last_day,
        }
        lacking = " ".join(option for option, value in given.items() if not value)
        raise CannotCheck(f"--scenario also needs {lacking}")
    return waiving.FailureRequest(args.scenario, args.subject, reason, last_day)


def _request(args: Namespace) -> waiving.Request:
    path, _, line = args.place.rpartition(":")
    if not path or not line.isdecimal():
        raise CannotCheck(f"{args.place!r} is no PATH:LINE")
    return waiving.Request(path, int(line), _required_reason(args), _last_day(args.expires))


def _reason(args: Namespace) -> str:
    reason: str = (args.reason or "").strip()
    if reason.lower() in (REASON, "text"):
        raise CannotCheck(
            f"{reason!r} only stands for a reason; give yours, for those who review it"
        )
    return reason


def _required_reason(args: Namespace) -> str:
    if reason := _reason(args):
        return reason
    raise CannotCheck("--reason is required: say why this is safe, for the people who review it")


def _last_day(typed: str | None) -> str | None:
    if typed is None:
        return None
    try:
        date = waivers_file.iso_date(typed)
    except ValueError as error:
        raise CannotCheck(f"--expires {error}") from None
    if date < today():
        raise CannotCheck(f"--expires {date} is past: it is {today()} in UTC")
    return date
