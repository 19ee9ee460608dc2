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
from skewguard.optouts.pipelines.runners.recipes import Recipe, recipe_calls, task_call
from skewguard.optouts.pipelines.shell import shell_script
from skewguard.optouts.pipelines.shell.options import Shell, shell_named, shell_of
from skewguard.optouts.pipelines.templates import EXPRESSIONS
from skewguard.optouts.pipelines.text import (
    Text,
    joined,
    logical_lines,
)
from skewguard.optouts.steps import DEFAULT_TASK

_QUOTED = r"""(?:"([^"]*)"|'([^']*)')"""
# Before the first recipe, an indented line continues an assignment.
_ASSIGNMENT = r"(?:export\s+)?(?P<name>[\w-]+)\s*:=|\s"
_RECIPE = r"@?(?P<name>[\w-]+)[^:]*:(?!=)(?P<dependencies>[^#]*)"
_DEPENDENCY = r"\(\s*([\w:-]+)(?:[^()]|\([^()]*\))*\)|([\w:-]+)"
_SCRIPT_ATTRIBUTE = r"[\[,]\s*script\b(?P<command>\([^)]*\)|:[^\]]*)?"
_DEFAULT = rf"(?:(?P<parameter>[\w-]+)=)?{_QUOTED}"


def read(text: Text, path: str) -> Iterator[Call]:
    justfile = _Justfile(text)
    variables = variables_from(justfile.assignments)
    yield from assignment_calls(justfile.assignments, Scope())
    if default := justfile.default:
        line = default.prerequisites.line
        yield task_call("just", [default.name], line, f"just {default.name}", DEFAULT_TASK)
    for recipe in justfile.recipes:
        before, _, after = recipe.prerequisites.partition("&&")
        scope = Scope(recipe.name, variables, justfile.shell, needs=_names(before))
        yield from _dependency_calls(recipe, before)
        yield from _body_calls(recipe, scope, justfile)
        yield from _dependency_calls(recipe, after)


def _names(dependencies: str) -> tuple[str, ...]:
    return tuple(match[1] or match[2] for match in re.finditer(_DEPENDENCY, dependencies))


def _dependency_calls(recipe: Recipe, dependencies: str) -> Iterator[Call]:
    line = recipe.prerequisites.line
    for name in _names(dependencies):
        yield task_call("just", [name], line, f"{recipe.name}: {name}", recipe.name)


def _body_calls(recipe: Recipe, scope: Scope, justfile: "_Justfile") -> Iterator[Call]:
    script = joined(recipe.lines, "\n")
    if recipe.name in justfile.interpreters:
        shell = _shell_in(justfile.interpreters[recipe.name] or justfile.interpreter)
    elif script.lstrip().startswith("#!"):
        shell = shell_of(script, None)
    else:
        return recipe_calls(recipe.lines, scope, EXPRESSIONS, justfile.sigils)
    return shell_script.calls(script, scope._replace(shell=shell), EXPRESSIONS)


def _shell_in(strings: str) -> Shell | None:
    return shell_named(re.sub(r"[\"',\[\]()]", " ", strings))


class _Justfile:
    def __init__(self, text: Text) -> None:
        self.assignments: list[Assignment] = []
        self.recipes: list[Recipe] = []
        self.default: Recipe | None = None
        self.shell: Shell | None = Shell()
        self.sigils = "@+-"
        self.interpreter = "sh -eu"  # for a `[script]` that names none
        self.interpreters: dict[str, str | None] = {}  # of each `[script]` recipe
        self._attributes = ""  # of the next recipe
        for line in logical_lines(text):
            if line.startswith((" ", "\t")) and self.recipes:
                self.recipes[-1].lines.append(line)
            elif line.startswith("["):
                self._attributes += line
            elif not line.lstrip().startswith(("#", "[")):
                self._add(line)
                self._attributes = ""

    def _add(self, line: Text) -> None:
        # A string may hold a `:` or a `#`.
        unquoted = re.sub(_QUOTED, '""', line)
        if re.match(r"set\s+shell\b", line):
            self.shell = _shell_in(line)
        elif re.match(r"set\s+script-interpreter\b", line):
            self.interpreter = line
        elif re.match(r"set\s+guards\b(?!.*false)", line):
            self.sigils += "?"
        elif assignment := re.match(_ASSIGNMENT, line):
            for string in re.finditer(_QUOTED, line):
                self._assign(assignment["name"], line.last_group(string))
        elif header := re.match(_RECIPE, unquoted):
            self._add_recipe(Recipe(header["name"], Text(header["dependencies"], line.line), []))
            for default in re.finditer(_DEFAULT, line):
                self._assign(default["parameter"], line.last_group(default))

    def _add_recipe(self, recipe: Recipe) -> None:
        self.recipes.append(recipe)
        if script := re.search(_SCRIPT_ATTRIBUTE, self._attributes):
            self.interpreters[recipe.name] = script["command"]
        if self.default is None or re.search(r"[\[,]\s*default\s*[\],]", self._attributes):
            self.default = recipe

    def _assign(self, name: str | None, value: Text) -> None:
        self.assignments.append(Assignment(name or "", value))
