"""Dockerfiles."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from skewguard.optouts.pipelines import source
from skewguard.optouts.pipelines.shell import shell_script
from skewguard.optouts.pipelines.source import Call, Scope, Shell, Text

_INSTRUCTION = re.compile(
    r"""(?ms)^[ \t]*(?:ONBUILD[ \t]+)?(?P<name>[A-Za-z]+)[ \t]+(?:--\S+[ \t]+)*"""
    r"""(?:<<-?["']?(?P<marker>\w+)["']?\n(?P<document>.*?)^\s*(?P=marker)$"""
    r"""|(?P<rest>[^\n]*<<-?["']?(?P<inner>\w+).*?^\s*(?P=inner)$|(?:[^\n]*\\\n)*[^\n]*))"""
)


def read(text: Text, path: str) -> Iterator[Call]:
    # Docker drops comments and empty lines even inside a continued instruction.
    continued = r"\\[ \t]*\n((?:[ \t]*(?:#.*)?\n)*)"
    text = Text(re.sub(continued, lambda gap: "\\\n" * gap[0].count("\n"), text))
    scope = Scope()
    startup: dict[str, Text] = {}
    for instruction in _INSTRUCTION.finditer(text):
        name = instruction["name"].upper()
        body = text.part(*instruction.span("document" if instruction["marker"] else "rest"))
        if name == "FROM":
            yield from _startup_calls(startup, scope)
            stage = re.search(r"(?i)\sAS\s+(\S+)", body)
            scope, startup = scope._replace(job=stage[1] if stage else None, shell=Shell()), {}
        elif name == "SHELL":
            scope = scope._replace(shell=source.shell_named(_as_shell(body)))
        elif name in ("ENV", "ARG"):
            pairs = [
                (pair[1], body.part(*pair.span(pair.lastindex or 0)))
                for pair in re.finditer(
                    r"""(\w+)[= ](?:"([^"]*)"|'([^']*)'|((?:(?!\s\w+=).)*))""", body
                )
            ]
            scope = scope.binding(source.bound(pairs))
            yield from (source.value(f"{key}=", value, scope) for key, value in pairs)
        elif name in ("ENTRYPOINT", "CMD"):
            startup[name] = _as_shell(body)
        elif name == "RUN":
            yield from shell_script.calls(_as_shell(body), scope)
        elif name != "LABEL":
            yield source.value(f"{name} ", body, scope)
    yield from _startup_calls(startup, scope)


def _startup_calls(startup: dict[str, Text], scope: Scope) -> Iterator[Call]:
    parts = [startup[name] for name in ("ENTRYPOINT", "CMD") if name in startup]
    return shell_script.calls(source.joined(parts, " "), scope)


def _as_shell(body: Text) -> Text:
    """The exec form, a JSON list, as the same command in shell."""
    with suppress(ValueError):
        if body.startswith("["):
            strings = re.finditer(r'"(?:\\.|[^"\\])*"', body)
            words = [Text(json.loads(word[0]), body.line_at(word.start())) for word in strings]
            return source.joined(list(map(source.quoted, words)), " ") if words else body
    return body
