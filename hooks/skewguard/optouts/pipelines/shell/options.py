"""The options that decide whether a shell stops at a failure."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

_POSIX_SHELL = r"(?:.*[/!])?(?:ba|da|k|z|a)?sh(?:\.exe)?"


class Shell(NamedTuple):
    errexit: bool = False
    pipefail: bool = False

    def with_options(self, words: Sequence[str]) -> "Shell":
        """After `set` or a shell is given these arguments."""
        errexit, pipefail = self.errexit, self.pipefail
        turn_on = True
        for word in takewhile(lambda word: word != "--", words):
            if re.fullmatch(r"[-+][a-zA-Z]+", word):
                turn_on = word.startswith("-")
                if "e" in word:
                    errexit = turn_on
            elif word == "errexit":
                errexit = turn_on
            elif word == "pipefail":
                pipefail = turn_on
        return Shell(errexit, pipefail)


STRICT = Shell(errexit=True, pipefail=True)


def shell_named(command: str) -> Shell | None:
    """The shell that a command line starts, or None if it starts something else."""
    words = command.split()
    if any(re.fullmatch(_POSIX_SHELL, word) for word in words):
        return Shell().with_options(words)
    return None


def shell_of(script: str, default: Shell | None) -> Shell | None:
    """The shell that a script's shebang names, if it has one."""
    first_line = script.lstrip().partition("\n")[0]
    if first_line.startswith("#!"):
        return shell_named(first_line)
    return default
