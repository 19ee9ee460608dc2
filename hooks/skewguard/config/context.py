"""The repository and the options that every command starts from."""

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from skewguard.base import progress
from skewguard.base.errors import CannotCheck, suggestion
from skewguard.base.patterns import join, relative
from skewguard.base.wording import Fixes, shell_word, some
from skewguard.config import Config, Suite, config_file
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo import hook_stage
from skewguard.repo.cache import Cache
from skewguard.repo.git import Repo
from skewguard.repo.snapshot import Snapshot


class Context:
    def __init__(self, repo: Repo, cache: Cache, folder: str | None, suite: str | None) -> None:
        """`folder` and `suite` are -C and --suite as typed."""
        self.repo = repo
        self.cache = cache
        self.folder = folder
        self.suite = suite

    @classmethod
    @contextmanager
    def opened(cls, args: Namespace) -> Iterator["Context"]:
        repo = Repo.containing(args.folder or ".")
        cache = Cache(None if args.no_cache else repo.git_dir)
        with progress.shown():
            yield cls(repo, cache, args.folder, args.suite)
        cache.save()

    def within(self, folder: str) -> "Context":
        """For a config that a hook found below the git root."""
        return Context(self.repo, self.cache, folder or None, self.suite)

    def worktree(self) -> Snapshot:
        from skewguard.repo.worktree import Worktree

        return Worktree(self.repo)

    def find_config(self, snapshot: Snapshot) -> Config | None:
        folder = config_file.nearest_folder(snapshot, self.repo.prefix)
        return None if folder is None else config_file.load(snapshot, folder, self.cache)

    def config(self, snapshot: Snapshot) -> Config:
        if config := self.find_config(snapshot):
            return config
        here = self.repo.prefix
        if elsewhere := config_file.all_folders(snapshot):
            hint = "pass " + some([f"-C {shell_word(relative(f, here))}" for f in elsewhere])
        else:
            hint = "if you have one, stage it with `git add`; to write one, run `skewguard init`"
        raise CannotCheck(f"no config in {snapshot.name}; {hint}", config_file.path_in(here))

    def states(self, snapshot: Snapshot, config: Config) -> list[SuiteState]:
        """The suites that --suite leaves."""
        suites = [suite for suite in config.suites if self.suite in (None, suite.name)]
        if not suites:
            hint = suggestion(self.suite or "", (suite.name for suite in config.suites))
            raise CannotCheck(f"has no suite {self.suite!r}{hint}", config.path)
        return [SuiteState(snapshot, config, suite, self.cache) for suite in suites]

    def fixes(self, config: Config, suite: Suite | None = None) -> Fixes:
        folder = self.folder and relative(self.folder, hook_stage.users_folder())
        options = ("-C", folder) if folder else ()
        needs_name = suite and len(config.suites) > 1
        return Fixes((*options, "--suite", suite.name) if suite and needs_name else options)

    def meanings(self, typed: str, config: Config) -> list[str]:
        """What a path may mean: from here, from the config's folder, or as output prints it."""
        if not typed:
            raise CannotCheck("a name is empty; is a variable unset?")
        if typed.split("/")[0] in (".", ".."):  # elsewhere these would name far more
            return [self.repo.from_root(typed)]
        return [self.repo.from_root(typed), join(config.folder, typed), join("", typed)]

    def git_add(self, *paths: str) -> str:
        """A command that works where the user stands."""
        at_root = os.path.samefile(".", self.repo.folder) and not hook_stage.users_folder()
        words = (path if at_root and path[0] not in "-:" else f":/{path}" for path in paths)
        return " ".join(["git add", *map(shell_word, words)])


def one_suite(states: list[SuiteState]) -> SuiteState:
    if len(states) > 1:
        names = some([state.suite.name for state in states])
        raise CannotCheck(f"pass --suite to say which suite these results are for: {names}")
    return states[0]
