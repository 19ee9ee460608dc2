"""A program that rewrites git's hooks from files of its own, where skewguard must be instead."""

import os
import shutil
from abc import ABC, abstractmethod
from contextlib import suppress
from shlex import quote

from skewguard.repo.git import Repo
from skewguard.routes import hook_scripts


class HookManager(ABC):
    name: str

    def __init__(self, repo: Repo) -> None:
        self.repo = repo

    @abstractmethod
    def install(self, stage: str) -> list[str]:
        """The files that hold the stage's hook."""

    @abstractmethod
    def uninstall(self, stage: str) -> list[str]:
        """The files that held it."""

    @abstractmethod
    def runs_skewguard(self, stage: str) -> bool:
        """By its own files, whether or not git calls it."""

    @abstractmethod
    def is_called(self, stage: str) -> bool:
        """Whether git calls it in this checkout."""

    @abstractmethod
    def activation(self) -> str:
        """The command that has git call it."""

    def edits(self, stage: str) -> list[str]:
        """What `install` cannot change in its files, as comments to print."""
        return []

    def git_hook(self, stage: str) -> str:
        return os.path.join(hook_scripts.folder(self.repo), stage)

    def command(self, *args: str) -> str:
        program = self.name
        if not shutil.which(program) and os.path.exists(self.repo.on_disk("package.json")):
            program = f"npx {program}"
        line = " ".join([program, *map(quote, args)])
        root = self.repo.folder
        with suppress(ValueError):  # on another drive
            root = os.path.relpath(root)
        return line if root == "." else f"(cd {quote(root)} && {line})"
