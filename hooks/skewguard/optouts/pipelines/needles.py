"""Regexes for git's search, which spare the parsers every file that cannot matter."""

import posixpath
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from skewguard.config import Pipelines
from skewguard.optouts.pipelines.spelling import flag_words

if TYPE_CHECKING:
    from skewguard.optouts.steps import Step

_SHELL_SHEBANG = r"#! ?/.*sh"
# What follows a runner's name when it is given no task, or one that this line does not spell.
_NO_TASK = r"""[[:space:]]*([-|;&>"'$\\]|$)"""


def for_any_text(settings: Pipelines) -> str:
    """A shell script of any name, or text that names skewguard or a flag."""
    flags = [_flag(flag) for flag in ("fail-on-skew", *settings.flags)]
    return "|".join([_SHELL_SHEBANG, "skewguard", *flags])


def for_callers(steps: Iterable["Step"]) -> set[str]:
    from skewguard.optouts.pipelines import callees  # which an unrelated commit never needs

    found = set()
    for path, job in {(step.path, step.job) for step in steps}:
        folder, name = posixpath.split(path)
        if folder and name in ("action.yml", "action.yaml"):
            name = folder
        found.add(_literal(name))
        # npm runs `pretest` and `posttest` for `test`.
        names = [re.sub("^(pre|post)(?=.)", "", task) for task in callees.task_names(job)]
        tasks = "|".join([*map(_literal, names), r"\$"])
        for runner in callees.runners_of(path):
            if callees.RUNNERS[runner].default == callees.EVERY_TASK:
                tasks = "."
            found.add(f"(^|[^a-z]){runner}({_NO_TASK}|[^a-z].*({tasks}))")
    return found


def for_consumer(command: str) -> str:
    """Its words in their order, however a program quotes them and joins their paths."""
    words = re.sub(r"^(python3?|bash|sh|node) ", "", command).split()
    return ".*".join(_literal(posixpath.basename(word)) for word in words)


def _flag(flag: str) -> str:
    return "[-_]?".join(flag_words(flag))


def _literal(text: str) -> str:
    """In a POSIX regex, a backslash before any other character has no defined meaning."""
    return re.sub(r"[.\[()*+?{|^$\\]", r"\\\g<0>", text)
