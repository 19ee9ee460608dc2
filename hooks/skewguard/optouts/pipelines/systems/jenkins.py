"""Jenkinsfiles: each `sh` step, and what the blocks around it do with its failure."""

import re
from collections.abc import Iterator

from skewguard.optouts.pipelines.calls import (
    Call,
    Scope,
    value_call,
)
from skewguard.optouts.pipelines.shell import shell_script
from skewguard.optouts.pipelines.shell.options import Shell, shell_of
from skewguard.optouts.pipelines.systems import groovy
from skewguard.optouts.pipelines.systems.groovy import Block, Statement
from skewguard.optouts.pipelines.text import (
    Text,
    Word,
    joined,
)

_EXPRESSIONS = r"\$\{(?:(?:env|params)\.|[^{}]*[?(])[^{}]*\}|\$(?:env|params)\.\w+"
_SHELLS = {"sh": Shell(errexit=True), "bat": None, "powershell": None, "pwsh": None}
_SPEAKS = {"echo", "println", "error", "stage", "input", "unstable"}
_PROSE_ARGUMENTS = {"label", "description", "message", "body", "subject", "encoding"}
# `error` may also be a variable, or a logger's method.
_STOPS_BUILD = r'(?:\bthrow\b|(?<![\w$.])(?:(?:this|script|steps)\.)?error\b[ \t]*["(\w])'


def read(text: Text, path: str) -> Iterator[Call]:
    variables: dict[str, list[Word]] = {}
    stages: list[str] = []
    for statement in groovy.statements(text):
        scope = _scope(statement, text, Scope(variables=variables))
        if scope.job and scope.job not in stages:
            stages.append(scope.job)
        start = _shell_position(statement)
        if start is not None:
            earlier = tuple(stage for stage in stages if stage != scope.job)
            yield from _script_calls(statement, start, text, scope._replace(needs=earlier))
        elif statement.tokens[0].text not in _SPEAKS:
            yield from _values(statement, text, scope, variables)


def _scope(statement: Statement, text: str, scope: Scope) -> Scope:
    for block in statement.blocks():
        if stage := re.match(r"stage\(['\"](.*)['\"]\)", block.header):
            scope = scope._replace(job=scope.job or stage[1])
        elif catcher := re.match(r"catchError|warnError", block.header):
            scope = scope.masked(catcher[0])
        elif block.header == "try" and _swallows(block.next_sibling, text):
            scope = scope.masked("try/catch swallows it")
    return scope


def _swallows(block: Block | None, text: str) -> bool:
    if block is None or not block.header.startswith("catch"):
        return False
    return not re.search(_STOPS_BUILD, groovy.without_prose(text[block.start : block.end]))


def _shell_position(statement: Statement) -> int | None:
    """Where `sh` or one of its kin stands."""
    for position, word in enumerate(statement.words):
        if word in _SHELLS:
            return position
    return None


def _script_calls(statement: Statement, start: int, text: Text, scope: Scope) -> Iterator[Call]:
    script = _script(statement, start, text)
    shell = shell_of(script, _SHELLS[statement.tokens[start].text])
    if "returnStatus:true" in "".join(statement.words) and not _status_stops_build(statement, text):
        scope = scope.masked("returnStatus")
    return shell_script.calls(script, scope._replace(shell=shell), _EXPRESSIONS)


def _script(statement: Statement, start: int, text: Text) -> Text:
    """The strings after `start`, joined with the variables that `+` adds to them."""
    strings, words = _strings(statement, text), statement.words
    parts = []
    for position in range(start + 1, len(words)):
        token = statement.tokens[position]
        is_added = any(word.strip() == "+" for word in words[position - 1 : position + 2])
        if position in strings:
            parts.append(strings[position])
        elif is_added and re.fullmatch(r"[\w.]+", token.text):
            parts.append(Text(f"${{env.{token.text}}}", text.line_at(token.start)))
    return joined(parts, "")


def _status_stops_build(statement: Statement, text: str) -> bool:
    """Whether an `if` tests the status that the statement returns, and then gives up."""
    code = "".join(statement.words)
    if variable := re.match(r"(?:def|int)?(\w+)=", code):
        test = rf"\bif\s*\([^\n]*\b{variable[1]}\b"
    elif code.startswith("if"):
        test = r"\A"
    else:
        return False
    rest = groovy.without_prose(text[statement.tokens[-1].end :])
    return bool(re.search(rf"{test}[^}}]*{_STOPS_BUILD}", rest))


def _values(
    statement: Statement, text: Text, scope: Scope, variables: dict[str, list[Word]]
) -> Iterator[Call]:
    """The strings of a statement that runs no script. It adds what is assigned to `variables`."""
    name = _assigned_name(statement.words)
    for value in _strings(statement, text).values():
        variables.setdefault(name, []).extend(value.by_line())
        yield value_call(f"{name}=" if name else "", value, scope)


def _assigned_name(words: list[str]) -> str:
    if "=" not in words:
        return ""
    target = words[words.index("=") - 1]
    return target.rpartition(".")[2]


def _strings(statement: Statement, text: Text) -> dict[int, Text]:
    """By position, but for those after `label:` and the like."""
    words = statement.words
    return {
        position: groovy.string_value(token, text)
        for position, token in enumerate(statement.tokens)
        if token.quote and _PROSE_ARGUMENTS.isdisjoint(words[position - 2 : position - 1])
    }
