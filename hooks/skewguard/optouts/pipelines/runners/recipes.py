"""What make, just and tox share: named lists of commands, each with an optional `-` or `@`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from skewguard.optouts.pipelines.calls import (
    Call,
    Scope,
    implied_call,
)
from skewguard.optouts.pipelines.shell import shell_script
from skewguard.optouts.pipelines.text import (
    Text,
    joined,
)

# The indent after a continuation, and the `@` or `+` that starts a later line.
_NOT_FOR_THE_SHELL = r"(?<=\\\n)\t|(?<=[^\\]\n)[@+\s]*[@+]"
_MASKING_SIGILS = {
    "-": "a leading `-` ignores its status",
    "?": "a leading `?` ends the recipe without failing it",
}


class Recipe(NamedTuple):
    name: str
    prerequisites: Text
    lines: list[Text]


def task_call(runner: str, tasks: Sequence[str], line: int, text: str, job: str) -> Call:
    """The command that would run the tasks that `job` has the runner start."""
    return implied_call([runner, *tasks], text, line, Scope(job))


def recipe_calls(
    scripts: Iterable[Text], scope: Scope, expressions: str, sigils: str = "@+-"
) -> Iterator[Call]:
    """Each script gets a shell of its own."""
    for script in scripts:
        prefix = script.removesuffix(script.lstrip(f"{sigils} \t"))
        own_scope = scope
        for sigil in prefix:
            own_scope = own_scope.masked(_MASKING_SIGILS.get(sigil))
        yield from shell_script.calls(_for_the_shell(script, len(prefix)), own_scope, expressions)


def _for_the_shell(script: Text, start: int) -> Text:
    parts = []
    for cut in re.finditer(_NOT_FOR_THE_SHELL, script):
        parts.append(script.part(start, cut.start()))
        start = cut.end()
    return joined([*parts, script.part(start)], "")
