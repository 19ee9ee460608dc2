"""Dockerfiles."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from skewguard.optouts.pipelines.calls import (
    Assignment,
    Call,
    Scope,
    assignment_calls,
    value_call,
    variables_from,
)
from skewguard.optouts.pipelines.shell import shell_script
from skewguard.optouts.pipelines.shell.options import shell_named
from skewguard.optouts.pipelines.text import (
    Text,
    command_line,
    joined,
)

_INSTRUCTION = re.compile(
    r"""(?ms)^[ \t]*(?:ONBUILD[ \t]+)?(?P<name>[A-Za-z]+)[ \t]+(?:--\S+[ \t]+)*"""
    r"""(?:<<-?["']?(?P<marker>\w+)["']?\n(?P<document>.*?)^\s*(?P=marker)$"""
    r"""|(?P<rest>[^\n]*<<-?["']?(?P<inner>\w+).*?^\s*(?P=inner)$|(?:[^\n]*\\\n)*[^\n]*))"""
)
# Docker drops comments and empty lines even inside a continued instruction.
_CONTINUATION = r"\\[ \t]*\n(?:[ \t]*(?:#.*)?\n)*"
_ASSIGNMENT = r"""(?P<name>\w+)[= ](?:"([^"]*)"|'([^']*)'|((?:(?!\s\w+=).)*))"""
_STARTUP = ("ENTRYPOINT", "CMD")


class _Instruction(NamedTuple):
    name: str
    body: Text


def read(text: Text, path: str) -> Iterator[Call]:
    scope = Scope()
    stages: dict[str | None, Scope] = {}  # under None, what comes before the first
    startup: dict[str, Text] = {}
    for name, body in _instructions(text):
        if name == "FROM":
            yield from _startup_calls(startup, scope)
            stages.setdefault(scope.job, scope)
            base = stages.get(body.partition(" ")[0], stages[None])
            scope = base._replace(job=_stage_name(body))
            startup = {}
        elif name == "SHELL":
            scope = scope._replace(shell=shell_named(_as_shell(body)))
        elif name in ("ENV", "ARG"):
            assignments = _assignments(body)
            scope = scope.binding(variables_from(assignments))
            yield from assignment_calls(assignments, scope)
        elif name in _STARTUP:
            startup[name] = _as_shell(body)
        elif name == "RUN":
            yield from shell_script.calls(_as_shell(body), scope)
        elif name != "LABEL":
            yield value_call(f"{name} ", body, scope)
    yield from _startup_calls(startup, scope)


def _instructions(text: Text) -> Iterator[_Instruction]:
    text = Text(re.sub(_CONTINUATION, lambda gap: "\\\n" * gap[0].count("\n"), text))
    for match in _INSTRUCTION.finditer(text):
        body = "document" if match["marker"] else "rest"
        yield _Instruction(match["name"].upper(), text.part(*match.span(body)))


def _stage_name(body: str) -> str | None:
    if stage := re.search(r"(?i)\sAS\s+(\S+)", body):
        return stage[1]
    return None


def _assignments(body: Text) -> list[Assignment]:
    matches = re.finditer(_ASSIGNMENT, body)
    return [Assignment(match["name"], body.last_group(match)) for match in matches]


def _startup_calls(startup: dict[str, Text], scope: Scope) -> Iterator[Call]:
    parts = [startup[name] for name in _STARTUP if name in startup]
    return shell_script.calls(joined(parts, " "), scope)


def _as_shell(body: Text) -> Text:
    """The exec form, a JSON list, as the same command in shell."""
    if not body.startswith("["):
        return body
    strings = re.finditer(r'"(?:\\.|[^"\\])*"', body)
    try:
        words = [Text(json.loads(string[0]), body.line_at(string.start())) for string in strings]
    except ValueError:
        return body
    return command_line(words) or body
