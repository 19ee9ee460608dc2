"""Knows skewguard and the scoring commands, behind any launcher."""

from collections.abc import Sequence
from typing import NamedTuple

from skewguard.config import Pipelines
from skewguard.optouts.pipelines.spelling import program_name
from skewguard.optouts.pipelines.text import UNKNOWN, Word
from skewguard.optouts.steps import Role

PRINTERS = {"echo", "printf", "print", "write-host", "write-output", "write-warning", "write-error"}
# These take a program's name without running it.
_HANDLE_NAMES = {
    *PRINTERS,
    *(":", "[", "cat", "cd", "chmod", "cp", "git", "grep", "ls", "man", "mkdir", "mv", "rm"),
    *("shellcheck", "test", "touch", "type", "which"),
}
_INSTALLER_WORDS = 4  # as in `python -m pip install`
_WORDS_TO_SUBCOMMAND = 50


class Invocation(NamedTuple):
    role: Role
    scoring_arguments: Sequence[Word] = ()


UNRELATED = Invocation("other")


class _Program(NamedTuple):
    name: str
    subcommand: list[str]
    role: Role

    def starts_at(self, texts: Sequence[str], position: int) -> bool:
        text = texts[position]
        if self.name not in text or program_name(text) != self.name:  # the first is much cheaper
            return False
        return _leads_with(texts[position + 1 : position + _WORDS_TO_SUBCOMMAND], self.subcommand)


class Programs:
    def __init__(self, settings: Pipelines) -> None:
        self._programs = [
            _Program("skewguard", ["gate"], "gate"),
            _Program("skewguard", ["check"], "check"),
        ]
        for command in settings.scoring_commands:
            first, *subcommand = command.split()
            self._programs.append(_Program(program_name(first), subcommand, "scorer"))

    def invocation(self, words: Sequence[Word]) -> Invocation:
        texts = [word.text for word in words]
        if _runs_nothing(texts):
            return UNRELATED
        for position, text in enumerate(texts):
            if text in ("install", "uninstall") and position < _INSTALLER_WORDS:
                break
            for program in self._programs:
                if program.starts_at(texts, position):
                    return _invocation(program.role, words[position + 1 :])
        return UNRELATED


def _invocation(role: Role, arguments: Sequence[Word]) -> Invocation:
    if role == "gate" and any(word.text == "--integrity-only" for word in arguments):
        return Invocation("integrity", arguments)
    if role == "check":  # it scores nothing, so it has no mode
        return Invocation(role)
    return Invocation(role, arguments)


def _runs_nothing(texts: Sequence[str]) -> bool:
    return not texts or texts[0].lower() in _HANDLE_NAMES or texts[-1] in ("--help", "-h")


def _leads_with(texts: Sequence[str], subcommand: list[str]) -> bool:
    """Whether the subcommand comes next, after any options that the program itself takes."""
    follows_option = False
    for position, text in enumerate(texts):
        if list(texts[position : position + len(subcommand)]) == subcommand:
            return True
        if not follows_option and not text.startswith(("-", UNKNOWN)):
            return False
        follows_option = text.startswith("-")
    return not subcommand
