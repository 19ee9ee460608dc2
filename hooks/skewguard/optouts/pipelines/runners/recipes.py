"""What make, just and tox share: named lists of commands, each with an optional `-` or `@`."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from skewguard.optouts.pipelines.calls import (
    Call,
    Scope,
)
from skewguard.optouts.pipelines.shell import shell_script
from skewguard.optouts.pipelines.text import (
    Text,
    joined,
)

# The indent after a continuation, and the `@` or `+` that starts a later line.
_NOT_FOR_THE_SHELL = r"(?<=\\\n)\t|(?<=[^\\]\n)[@+\s]*[@+]"


class Recipe(NamedTuple):
    name: str
    needs: tuple[str, ...]
    lines: list[Text]


def recipe_calls(scripts: Iterable[Text], scope: Scope, expressions: str) -> Iterator[Call]:
    """Each script gets a shell of its own."""
    for script in scripts:
        prefix = script.removesuffix(script.lstrip("@+- \t"))
        own_scope = scope
        if "-" in prefix:
            own_scope = scope.masked("a leading `-` ignores its status")
        yield from shell_script.calls(_for_the_shell(script, len(prefix)), own_scope, expressions)


def _for_the_shell(script: Text, start: int) -> Text:
    parts = []
    for cut in re.finditer(_NOT_FOR_THE_SHELL, script):
        parts.append(script.part(start, cut.start()))
        start = cut.end()
    return joined([*parts, script.part(start)], "")
