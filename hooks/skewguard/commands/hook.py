"""What the scripts that `install` writes call. It judges by every config in the snapshot."""

import sys
from argparse import Namespace
from collections.abc import Iterator

from skewguard.base.report import Report
from skewguard.commands import Parser
from skewguard.config import config_file
from skewguard.config.context import Context
from skewguard.repo import changes
from skewguard.repo.stored import Commit, Index
from skewguard.routes import judging


def add_arguments(parser: Parser) -> None:
    parser.add_argument(
        "stage", choices=("pre-commit", "pre-merge-commit", "pre-push", "pre-receive")
    )
    parser.add_argument("arguments", nargs="*", help="what git passes to the hook")


def execute(args: Namespace, context: Context) -> Report:
    if args.stage in ("pre-push", "pre-receive"):
        reports = list(_refs(context, on_server=args.stage == "pre-receive"))
    else:
        reports = list(_commit(context))
    # A hook that has nothing to say stays silent.
    return judging.combined([report for report in reports if report.status])


def _commit(context: Context) -> Iterator[Report]:
    index, change = Index(context.repo), changes.staged(context.repo)
    folders = config_file.all_folders(index)
    changed = config_file.folders_among(change.paths if change else ())
    gone = [folder for folder in changed if folder not in folders]
    if gone and len(folders) < len(config_file.all_folders(Commit(context.repo, "HEAD"))):
        from skewguard.routes import pushes

        yield pushes.config_removed(config_file.path_in(gone[0]), "this commit", "HEAD")
    for folder in folders:
        config, local = config_file.load(index, folder, context.cache), context.within(folder)
        report = judging.judge(local, index, config, None, change)
        yield judging.with_hints(local, index, config, report)
        touches_results = change and any(
            s.holds_results(p) for s in config.suites for p in change.paths
        )
        if touches_results and not report.status:
            from skewguard.commands import gate

            yield gate.in_commit_hook(local, index, config, change)


def _refs(context: Context, on_server: bool) -> Iterator[Report]:
    from skewguard.routes import pushes

    repo, seen = context.repo, set()
    for line in sys.stdin.buffer.read().decode(errors="replace").split("\n"):
        if not line:
            continue
        if on_server:
            old, new, ref = line.split(" ", 2)
        else:
            _, new, ref, old = line.rsplit(" ", 3)
        tip, base = repo.commit(new), repo.commit(old)  # neither, for a deletion's zeros
        is_branch = ref.startswith("refs/heads/")
        if not tip or (on_server and not is_branch):
            continue
        if not on_server and not base:
            # A new ref: what the remotes lack, and the commit that it starts from.
            fresh = repo.run("rev-list", "--boundary", tip, "--not", "--remotes").split()
            if not fresh and not is_branch:
                continue
            base = next((commit[1:] for commit in fresh if commit.startswith("-")), None)
        if (tip, base) not in seen:
            seen.add((tip, base))
            report = pushes.judge_all(context, Commit(repo, tip), base, in_full=on_server)
            findings = [finding._replace(commit=tip) for finding in report.findings]
            yield report._replace(
                summary=f"Refused {ref}. {report.summary}".strip(), findings=findings
            )
