"""The split-verdict gate on stored results.

Integrity: do corpus, oracle and results belong together? Safety: only if they do, the pass rate,
overall and by severity. Inside a commit hook it reads the index and blocks on integrity alone.
"""

from argparse import ArgumentParser, Namespace

from skewguard.base.patterns import Pattern, is_outside
from skewguard.base.report import Report
from skewguard.commands import filled
from skewguard.config.context import Context
from skewguard.gate import gating
from skewguard.repo import changes, hook_stage
from skewguard.repo.stored import Index


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("results", nargs="*", metavar="RESULTS", help="default: gate.results")
    parser.add_argument(
        "--subject", type=filled, metavar="TEXT", help="the system that the results must be of"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--fail-on-skew", action="store_true", help="no score under skew (the default)"
    )
    mode.add_argument(
        "--no-fail-on-skew", action="store_true", help="a degraded report, for people only"
    )


def execute(args: Namespace, context: Context) -> Report:
    repo = context.repo
    results = [Pattern(repo.from_root(typed)) for typed in args.results]
    request = gating.Request(results, args.subject, args.no_fail_on_skew)
    if not hook_stage.is_committing() or any(is_outside(pattern.path) for pattern in results):
        return gating.on_disk(context, request)
    index, change = Index(repo), changes.staged(repo)
    return gating.in_commit_hook(context, index, context.config(index), change, request)
