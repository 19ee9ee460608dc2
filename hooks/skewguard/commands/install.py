"""Installs plain git hooks, for teams without the pre-commit framework.

Commits, merges and every pushed ref are checked. Hooks that are there keep running. With --server,
in a bare repository, it installs the pre-receive hook that --no-verify cannot skip.
"""

import os
import subprocess
from argparse import Namespace

from skewguard.base.errors import CannotCheck
from skewguard.base.report import Advice, Report, Section
from skewguard.commands import Parser
from skewguard.config.context import Context
from skewguard.repo.git import Repo
from skewguard.routes import hook_scripts


def add_arguments(parser: Parser) -> None:
    parser.add_argument("--server", action="store_true", help="the pre-receive hook of a bare repo")
    parser.add_argument("--uninstall", action="store_true", help="put the hooks back as they were")


def execute(args: Namespace, context: Context) -> Report:
    repo = context.repo
    is_bare = repo.attempt("rev-parse", "--is-bare-repository") == "true"
    on_server = args.server or (args.uninstall and is_bare)
    if on_server != is_bare:
        problem = (
            "is for the bare repository that people push to"
            if on_server
            else "is needed in a bare repository"
        )
        raise CannotCheck(f"--server {problem}")
    folders = dict.fromkeys(
        os.path.normpath(hook_scripts.folder(r))
        for r in ([repo] if on_server else _worktrees(repo))
    )
    names = hook_scripts.SERVER_HOOKS if on_server else hook_scripts.CLIENT_HOOKS
    paths = [os.path.join(folder, name) for folder in folders for name in names]
    if args.uninstall:
        # `pre-commit install` moves a hook that it finds to NAME.legacy.
        removed = [
            [p] for path in paths for p in (path, f"{path}.legacy") if hook_scripts.uninstall(p)
        ]
        return Report(
            "" if removed else "No hook runs skewguard.",
            sections=[Section("Taken out of", removed)],
        )

    if not on_server:
        context.config(context.worktree())
    if subprocess.run(
        [*hook_scripts.LAUNCHER, "--version"],
        capture_output=True,
        env={k: v for k, v in os.environ.items() if k != "PYTHONPATH"},
    ).returncode:
        raise CannotCheck("a hook could not import skewguard; install the package first")
    for path in paths:
        hook_scripts.check_can_install(path)
    for path in paths:
        hook_scripts.install(path)
        if not hook_scripts.runs_skewguard(path):
            raise CannotCheck("cannot be made executable, so git would not run it", path)
    limit = (
        []
        if on_server
        else [Advice("--no-verify skips any local hook, so also check in CI or on the server.")]
    )
    return Report(
        sections=[Section("Installed", [[path] for path in paths])],
        advice=limit,
        data={"hooks": paths},
    )


def _worktrees(repo: Repo) -> list[Repo]:
    """A relative core.hooksPath names another folder in each."""
    lines = repo.run("worktree", "list", "--porcelain").split("\n")
    folders = [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")]
    return [repo, *(Repo.apart(f) for f in folders if os.path.exists(os.path.join(f, ".git")))]
