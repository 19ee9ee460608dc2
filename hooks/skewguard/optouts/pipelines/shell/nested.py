"""Finds the script among the words of `eval`, `ssh` or `sh -c`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from skewguard.optouts.pipelines.shell.options import Shell, shell_named
from skewguard.optouts.pipelines.spelling import program_name


class NestedScript(NamedTuple):
    words: slice
    shell: Shell | None  # None: the shell that is running


def script_among(words: Sequence[str]) -> NestedScript | None:
    return _given_to_eval(words) or _given_to_ssh(words) or _given_to_shell(words)


def _given_to_eval(words: Sequence[str]) -> NestedScript | None:
    if not words or words[0] != "eval":
        return None
    for position, word in enumerate(words):
        if word != "eval":
            return NestedScript(slice(position, None), None)
    return None


def _given_to_ssh(words: Sequence[str]) -> NestedScript | None:
    if words and words[0] == "ssh" and " " in words[-1]:
        return NestedScript(slice(-1, None), Shell())
    return None


def _given_to_shell(words: Sequence[str]) -> NestedScript | None:
    for start, word in enumerate(words):
        if " " in word or not shell_named(program_name(word)):
            continue
        script = _first_operand(words, start)
        if script is None:
            continue
        options = words[start:script]
        if any(re.fullmatch(r"-[a-z]*c[a-z]*", option) for option in options):
            return NestedScript(slice(script, script + 1), Shell().with_options(options))
    return None


def _first_operand(words: Sequence[str], program: int) -> int | None:
    """The position of the first word after the program's options."""
    for position in range(program + 1, len(words)):
        is_flag = re.fullmatch(r"[-+][\w-]*", words[position])
        follows_dash_o = re.fullmatch(r"[-+][a-z]*o", words[position - 1])
        if not is_flag and not follows_dash_o:
            return position
    return None
