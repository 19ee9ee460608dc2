"""Makefiles."""

import re
from collections.abc import Iterator, Sequence

from skewguard.optouts.pipelines.calls import (
    Assignment,
    Call,
    Scope,
    Variables,
    assignment_calls,
    variables_from,
)
from skewguard.optouts.pipelines.runners.recipes import Recipe, recipe_calls
from skewguard.optouts.pipelines.shell.options import Shell
from skewguard.optouts.pipelines.text import (
    Text,
    joined,
    logical_lines,
)

_EXPRESSIONS = r"\$\$|\$\((?:[^()]|\([^()]*\))*\)|\$\{[^{}]*\}|\$[@<^*?]"
_ASSIGNMENT = re.compile(
    r"\s*(?:[^\s:=]+\s*:\s+)?(?:(?:export|override)\s+)*(?P<name>[\w.-]+)\s*[:?+!]*=\s*"
)
_RULE = re.compile(r"(?P<targets>[^\s:=][^:=]*?)\s*&?::?(?!=)(?P<prerequisites>[^;]*);?")
_DEFINE_OR_ENDEF = re.compile(r"\s*(?:(?:override\s+)?define\s+(?P<name>[\w.-]+)|endef\b)")
_IGNORE_ERRORS = r"(?<!\S)(-[a-z]*i|--ignore-errors)"


def read(text: Text, path: str) -> Iterator[Call]:
    makefile = _Makefile(text)
    variables = _without_continuations(variables_from(makefile.assignments))
    shell = Shell().with_options(_setting(variables, "SHELL", ".SHELLFLAGS").split())
    ignores_all = re.search(_IGNORE_ERRORS, _setting(variables, "MAKEFLAGS"))
    ignore_rules = makefile.rules_for(".IGNORE")
    is_one_shell = bool(makefile.rules_for(".ONESHELL"))

    yield from assignment_calls(makefile.assignments, Scope())
    for rule in makefile.rules:
        scope = Scope(rule.name, variables, shell, needs=rule.needs)
        if ignores_all or _is_ignored(rule, ignore_rules):
            scope = scope.masked(".IGNORE or `make -i` covers it")
        scripts = rule.lines
        if is_one_shell:
            scripts = [joined(rule.lines, "\n")]
        yield from recipe_calls(scripts, scope, _EXPRESSIONS)


class _Makefile:
    def __init__(self, text: Text) -> None:
        self.assignments: list[Assignment] = []
        self.rules: list[Recipe] = []
        self._defining: str | None = None
        for line in logical_lines(text):
            if line.startswith("\t") and self.rules and not self._defining:
                self.rules[-1].lines.append(line.part(1))
            else:
                self._add(_without_comment(line))

    def rules_for(self, target: str) -> list[Recipe]:
        return [rule for rule in self.rules if rule.name == target]

    def _add(self, line: Text) -> None:
        if block := _DEFINE_OR_ENDEF.match(line):
            self._defining = block["name"]
        elif self._defining:
            self.assignments.append(Assignment(self._defining, line))
        elif assignment := _ASSIGNMENT.match(line):
            self.assignments.append(Assignment(assignment["name"], line.part(assignment.end())))
        elif rule := _RULE.match(line):
            self.rules.append(Recipe(rule["targets"], tuple(rule["prerequisites"].split()), []))
            if after_semicolon := line.part(rule.end()):
                self.rules[-1].lines.append(after_semicolon)
        elif "$(" in line:  # such as `$(eval ...)`, which may hold a flag
            self.assignments.append(Assignment("", line))


def _without_comment(line: Text) -> Text:
    if comment := re.search(r"(?<!\\)#", line):
        return line.part(0, comment.start())
    return line


def _without_continuations(variables: Variables) -> Variables:
    return {
        name: [word._replace(text=word.text.rstrip("\\")) for word in words]
        for name, words in variables.items()
    }


def _setting(variables: Variables, *names: str) -> str:
    return " ".join(word.text for name in names for word in variables.get(name, ()))


def _is_ignored(rule: Recipe, ignore_rules: Sequence[Recipe]) -> bool:
    """An `.IGNORE` that names no target covers them all."""
    targets = set(rule.name.split())
    return any(not ignore.needs or targets.intersection(ignore.needs) for ignore in ignore_rules)
