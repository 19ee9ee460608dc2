"""Installs plain git hooks in every worktree, or in a server's repository."""

import os
import subprocess

from skewguard.base.errors import CannotCheck
from skewguard.base.report import Advice, Report, Section
from skewguard.config.context import Context
from skewguard.repo import hook_stage
from skewguard.repo.git import Repo
from skewguard.routes import hook_scripts


def install(context: Context, on_server: bool) -> Report:
    paths = _hook_paths(context.repo, on_server)
    advice = []
    if not on_server:
        context.config(context.worktree())  # without one, the hooks would guard nothing
        advice = [Advice("--no-verify skips any local hook, so also check in CI or on the server.")]
    _check_importable()
    for path in paths:
        hook_scripts.check_can_install(path)
    for path in paths:
        hook_scripts.install(path)
        if not hook_scripts.runs_skewguard(path):
            raise CannotCheck("cannot be made executable, so git would not run it", path)
    installed = Section("Installed", [[path] for path in paths])
    return Report(sections=[installed], advice=advice, data={"hooks": paths})


def uninstall(repo: Repo, on_server: bool) -> Report:
    removed: list[str] = []
    for path in _hook_paths(repo, on_server or _is_bare(repo)):
        # `pre-commit install` moves a hook that it finds to NAME.legacy.
        removed += filter(hook_scripts.uninstall, [path, f"{path}.legacy"])
    if not removed:
        return Report("No hook runs skewguard.")
    return Report(sections=[Section("Taken out of", [[path] for path in removed])])


def _is_bare(repo: Repo) -> bool:
    return repo.attempt("rev-parse", "--is-bare-repository") == "true"


def _hook_paths(repo: Repo, on_server: bool) -> list[str]:
    if on_server:
        if not _is_bare(repo):
            raise CannotCheck("--server is for the bare repository that people push to")
        return [os.path.join(_hooks_folder(repo), hook_stage.SERVER)]
    if _is_bare(repo):
        raise CannotCheck("--server is needed in a bare repository")
    folders = dict.fromkeys(map(_hooks_folder, _worktrees(repo)))
    return [os.path.join(folder, stage) for folder in folders for stage in hook_stage.ON_CLIENT]


def _hooks_folder(repo: Repo) -> str:
    return os.path.normpath(hook_scripts.folder(repo))


def _worktrees(repo: Repo) -> list[Repo]:
    """A relative core.hooksPath names another folder in each."""
    lines = repo.run("worktree", "list", "--porcelain").split("\n")
    folders = [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")]
    return [repo, *(Repo.apart(f) for f in folders if os.path.exists(os.path.join(f, ".git")))]


def _check_importable() -> None:
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    trial = subprocess.run([*hook_scripts.LAUNCHER, "--version"], capture_output=True, env=env)
    if trial.returncode:
        raise CannotCheck("a hook could not import skewguard; install the package first")
