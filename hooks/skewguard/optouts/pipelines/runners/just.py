"""justfiles."""

import re
from collections.abc import Iterator

from skewguard.optouts.pipelines import source
from skewguard.optouts.pipelines.runners import make
from skewguard.optouts.pipelines.shell import shell_script
from skewguard.optouts.pipelines.source import Call, Scope, Shell, Text
from skewguard.optouts.pipelines.templates import EXPRESSIONS

_QUOTED = r"""(?:"([^"]*)"|'([^']*)')"""


def read(text: Text, path: str) -> Iterator[Call]:
    assignments: list[tuple[str, Text]] = []
    recipes: list[tuple[str, str, list[Text]]] = []  # name, dependencies, body
    shell: Shell | None = Shell()
    for line in source.logical_lines(text):
        if line[0] in " \t" and recipes:
            recipes[-1][2].append(line)
        elif line.lstrip().startswith(("#", "[")):
            continue
        elif re.match(r"set\s+shell\b", line):
            shell = source.shell_named(re.sub(r"[\"',\[\]]", " ", line))
        elif variable := re.match(r"(?:export\s+)?([\w-]+)\s*:=|\s", line):
            name = variable[1] or ""
            assignments += (
                (name, line.part(*m.span(m.lastindex or 0))) for m in re.finditer(_QUOTED, line)
            )
        elif recipe := re.match(r"@?([\w-]+).*:(.*)", line):
            recipes.append((recipe[1], recipe[2], []))
            for default in re.finditer(rf"(?:([\w-]+)=)?{_QUOTED}", line):
                assignments.append(
                    (default[1] or "", line.part(*default.span(default.lastindex or 0)))
                )

    variables = source.bound(assignments)
    yield from (source.value(f"{name}=", value, Scope()) for name, value in assignments)
    for name, dependencies, body in recipes:
        scope = Scope(name, variables, shell, needs=tuple(dependencies.split()))
        if body and body[0].lstrip().startswith("#!"):
            script = source.joined(body, "\n")
            scope = scope._replace(shell=source.shell_of(script, None))
            yield from shell_script.calls(script, scope, EXPRESSIONS)
        else:
            yield from (
                call for line in body for call in make.recipe_calls(line, scope, EXPRESSIONS)
            )
