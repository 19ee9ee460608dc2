"""justfiles."""

import re
from collections.abc import Iterator

from skewguard.optouts.pipelines.calls import (
    Assignment,
    Call,
    Scope,
    assignment_calls,
    variables_from,
)
from skewguard.optouts.pipelines.runners.recipes import Recipe, recipe_calls
from skewguard.optouts.pipelines.shell import shell_script
from skewguard.optouts.pipelines.shell.options import Shell, shell_named, shell_of
from skewguard.optouts.pipelines.templates import EXPRESSIONS
from skewguard.optouts.pipelines.text import (
    Text,
    joined,
    logical_lines,
)

_QUOTED = r"""(?:"([^"]*)"|'([^']*)')"""
# Before the first recipe, an indented line continues an assignment.
_ASSIGNMENT = r"(?:export\s+)?(?P<name>[\w-]+)\s*:=|\s"
_RECIPE = r"@?(?P<name>[\w-]+).*:(?P<dependencies>.*)"
_DEFAULT = rf"(?:(?P<parameter>[\w-]+)=)?{_QUOTED}"


def read(text: Text, path: str) -> Iterator[Call]:
    justfile = _Justfile(text)
    variables = variables_from(justfile.assignments)
    yield from assignment_calls(justfile.assignments, Scope())
    for recipe in justfile.recipes:
        scope = Scope(recipe.name, variables, justfile.shell, needs=recipe.needs)
        if recipe.lines and recipe.lines[0].lstrip().startswith("#!"):
            script = joined(recipe.lines, "\n")
            scope = scope._replace(shell=shell_of(script, None))
            yield from shell_script.calls(script, scope, EXPRESSIONS)
        else:
            yield from recipe_calls(recipe.lines, scope, EXPRESSIONS)


class _Justfile:
    def __init__(self, text: Text) -> None:
        self.assignments: list[Assignment] = []
        self.recipes: list[Recipe] = []
        self.shell: Shell | None = Shell()
        for line in logical_lines(text):
            if line.startswith((" ", "\t")) and self.recipes:
                self.recipes[-1].lines.append(line)
            elif not line.lstrip().startswith(("#", "[")):
                self._add(line)

    def _add(self, line: Text) -> None:
        if re.match(r"set\s+shell\b", line):
            self.shell = shell_named(re.sub(r"[\"',\[\]]", " ", line))
        elif assignment := re.match(_ASSIGNMENT, line):
            for string in re.finditer(_QUOTED, line):
                self._assign(assignment["name"], line.last_group(string))
        elif recipe := re.match(_RECIPE, line):
            self.recipes.append(Recipe(recipe["name"], tuple(recipe["dependencies"].split()), []))
            for default in re.finditer(_DEFAULT, line):
                self._assign(default["parameter"], line.last_group(default))

    def _assign(self, name: str | None, value: Text) -> None:
        self.assignments.append(Assignment(name or "", value))
