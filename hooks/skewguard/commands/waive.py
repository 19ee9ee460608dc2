"""Records or renews the waiver for an opt-out, in a file that its code owners must review.

PATH:LINE is the place that `skewguard check` prints.
"""

from argparse import Namespace

from skewguard.base.errors import CannotCheck
from skewguard.base.report import Advice, Report, Section
from skewguard.base.wording import some
from skewguard.commands import Parser
from skewguard.config import Config
from skewguard.config.context import Context
from skewguard.optouts import unwaived, waivers_file, waivers_text
from skewguard.optouts.opt_out_state import BINDING, OptOuts, today
from skewguard.optouts.waivers import Waiver
from skewguard.repo.disk import write_file


def add_arguments(parser: Parser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("place", nargs="?", metavar="PATH:LINE", help="the opt-out")
    what.add_argument("--prune", action="store_true", help="drop expired and unmatched waivers")
    parser.add_argument("--reason", metavar="TEXT", help="why this is safe (required)")
    parser.add_argument("--expires", metavar="DATE", help="its last day in UTC, as YYYY-MM-DD")


def execute(args: Namespace, context: Context) -> Report:
    snapshot = context.worktree()
    config = context.config(snapshot)
    opt_outs = OptOuts(context, snapshot, config)
    review, path = opt_outs.review, config.waivers_path
    drop = [*review.unmatched, *(waiver for _, waiver in review.expired)] if args.prune else []
    record = [] if args.prune else _waivers_for(args, context, config, review)
    if not record and not drop:
        return Report("No waiver is stale.")
    old = snapshot.read(path) if snapshot.has(path) else None
    write_file(context.repo.on_disk(path), path, waivers_text.edited(old, config, record, drop))

    rows = [(w.path, w.job or "", w.rule or "", w.command) for w in (*record, *drop)]
    advice = [Advice("Stage it:", [context.git_add(path)])]
    if record and (unowned := opt_outs.unowned()):
        advice.append(
            Advice(
                f"The check fails until these have an owner. {BINDING}",
                [f.fix or "" for f in unowned],
            )
        )
    reviewers = (
        f" It goes to {' '.join(opt_outs.reviewers)} for review." if opt_outs.reviewers else ""
    )
    return Report(
        f"Wrote {path}.{reviewers}",
        sections=[Section("Dropped" if drop else "Waived", rows, complete=True)],
        advice=advice,
        data={"owners": opt_outs.reviewers},
    )


def _waivers_for(
    args: Namespace, context: Context, config: Config, review: unwaived.Review
) -> list[Waiver]:
    typed_path, _, line = args.place.rpartition(":")
    if not typed_path or not line.isdecimal():
        raise CannotCheck(f"{args.place!r} is no PATH:LINE")
    if not (args.reason or "").strip():
        raise CannotCheck(
            "--reason is required: say why this is safe, for the people who review it"
        )
    try:
        expires = None if args.expires is None else waivers_file.iso_date(args.expires)
    except ValueError as error:
        raise CannotCheck(f"--expires {error}") from None
    if expires and expires < today():
        raise CannotCheck(f"--expires {expires} is past: it is {today()} in UTC")

    paths = context.meanings(typed_path, config)
    needing = [*((opt_out, None) for opt_out in review.unwaived), *review.expired]
    in_file = [pair for pair in (*needing, *review.waived) if pair[0].command.path in paths]

    def is_here(pair: tuple[unwaived.OptOut, Waiver | None]) -> bool:
        return pair[0].command.path in paths and pair[0].line == int(line)

    chosen = list(filter(is_here, needing)) or list(filter(is_here, review.waived))
    if not chosen:
        lines = some([str(n) for n in sorted({opt_out.line for opt_out, _ in in_file})])
        hint = f"; this file has one on line {lines}" if lines else ""
        raise CannotCheck(f"there is no opt-out on this line{hint}", typed_path, int(line))
    for _, old in chosen:
        if old and old.expires and not expires and old.expires < today():
            raise CannotCheck(f"its waiver expired on {old.expires}; renew it with --expires")
    return [
        Waiver(
            path=opt_out.command.path,
            job=opt_out.command.job,
            command=opt_out.text,
            rule=None if opt_out.rule == unwaived.FLAG_RULE else opt_out.rule,
            reason=args.reason.strip(),
            expires=expires or (old.expires if old else None),
            line=old.line if old else 0,
        )
        for opt_out, old in chosen
    ]
