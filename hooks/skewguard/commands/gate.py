"""The split-verdict gate on stored results.

Integrity: do corpus, oracle and results belong together? Safety: only if they do, the pass rate,
overall and by severity. Inside a commit hook it reads the index and blocks on integrity alone.
"""

from argparse import ArgumentParser, Namespace

from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern, is_outside
from skewguard.base.report import Report
from skewguard.commands import add_all_configs, add_baseline, filled, limits
from skewguard.config.context import Context
from skewguard.gate import gating
from skewguard.repo import changes, hook_stage
from skewguard.repo.stored import Index
from skewguard.running import promoting


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("results", nargs="*", metavar="RESULTS", help="default: gate.results")
    parser.add_argument(
        "--subject", type=filled, metavar="TEXT", help="the system that the results must be of"
    )
    parser.add_argument(
        "--integrity-only", action="store_true", help="the exit status ignores the thresholds"
    )
    add_baseline(parser)
    add_all_configs(parser)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--fail-on-skew", action="store_true", help="no score under skew (the default)"
    )
    mode.add_argument(
        "--no-fail-on-skew", action="store_true", help="a degraded report, for people only"
    )


def execute(args: Namespace, context: Context) -> Report:
    repo = context.repo
    _check_options(args)
    request = gating.Request(
        results=[Pattern(repo.from_root(typed)) for typed in args.results],
        subject=args.subject,
        degrade=args.no_fail_on_skew,
        integrity_only=args.integrity_only,
        baseline=args.baseline,
        baseline_subject=args.baseline_subject,
        limits=limits(args),
        all_configs=args.all_configs,
    )
    is_elsewhere = any(is_outside(pattern.path) for pattern in request.results)
    if not hook_stage.is_committing() or is_elsewhere or args.all_configs:
        return promoting.gate(context, request)
    index, change = Index(repo), changes.staged(repo)
    return gating.in_commit_hook(context, index, context.config(index), change, request)


def _check_options(args: Namespace) -> None:
    if limits(args) and (args.integrity_only or args.no_fail_on_skew):
        raise CannotCheck(
            "a limit on a baseline cannot hold with --integrity-only or --no-fail-on-skew"
        )
    if args.all_configs and args.results:
        raise CannotCheck("--all-configs takes each suite's gate.results, and no others")
