"""Jenkinsfiles: enough of Groovy to know each `sh` step and the blocks around it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from skewguard.optouts.pipelines import source
from skewguard.optouts.pipelines.prefilter import ESCAPE, escaped_character
from skewguard.optouts.pipelines.shell import shell_script
from skewguard.optouts.pipelines.source import Call, Scope, Shell, Text

_TOKEN = re.compile(
    r"(?P<comment>//.*|/\*(?s:.)*?(?:\*/|\Z)|\A#!.*)"
    r"|(?P<long>'''|\"\"\")(?s:\\.|[^\\])*?(?P=long)"
    r"|(?P<short>['\"])(?:\\(?s:.)|\$\{[^{}\n]*\}|[^\\\n])*?(?P=short)"
    r"|[\w.]+|[,+]\s*\n|\S|\n"
)
_EXPRESSIONS = r"\$\{(?:(?:env|params)\.|[^{}]*[?(])[^{}]*\}|\$(?:env|params)\.\w+"
_STEPS = {"sh": Shell(errexit=True), "bat": None, "powershell": None, "pwsh": None}
_SPEAKS = {"echo", "println", "error", "stage", "input", "unstable"}
_PROSE_ARGUMENTS = {"label", "description", "message", "body", "subject", "encoding"}
_STOPS_BUILD = r"\b(?:throw|error)\b"

Token = re.Match[str]


@dataclass
class _Block:
    header: str
    start: int
    parent: "_Block | None"
    end: int | None = None
    next_sibling: "_Block | None" = None


def read(text: Text, path: str) -> Iterator[Call]:
    variables: dict[str, list[source.Word]] = {}
    stages: list[str] = []
    for tokens, block in list(_statements(text)):
        words = [token[0] for token in tokens]
        scope = _scope(block, text, Scope(variables=variables))
        if scope.job and scope.job not in stages:
            stages.append(scope.job)
        strings = [
            (position, _unquoted(token, text))
            for position, token in enumerate(tokens)
            if (token["long"] or token["short"])
            and _PROSE_ARGUMENTS.isdisjoint(words[position - 2 : position - 1])
        ]
        step = next((position for position, word in enumerate(words) if word in _STEPS), None)
        if step is not None:
            script = _script(tokens, step, dict(strings), text)
            scope = scope.masked(_returns_status(tokens, text))._replace(
                shell=source.shell_of(script, _STEPS[words[step]]),
                needs=tuple(stage for stage in stages if stage != scope.job),
            )
            yield from shell_script.calls(script, scope, _EXPRESSIONS)
        elif words[0] not in _SPEAKS:
            name = words[words.index("=") - 1].rpartition(".")[2] if "=" in words else ""
            for _, value in strings:
                variables.setdefault(name, []).extend(value.by_line())
                yield source.value(f"{name}=" if name else "", value, scope)


def _statements(text: Text) -> Iterator[tuple[list[Token], _Block | None]]:
    tokens: list[Token] = []
    block: _Block | None = None
    closed: _Block | None = None
    depth = 0
    for token in _TOKEN.finditer(text + "\n"):
        word = token[0]
        depth = max(depth + (word in "([") - (word in ")]"), 0)
        if word not in "{}" and (depth or word not in ";\n"):
            tokens += [] if token["comment"] or word == "\n" else [token]
            continue
        if tokens:
            yield tokens, block
        if word == "{":
            block = _Block("".join(part[0] for part in tokens), token.start(), block)
            if closed:
                closed.next_sibling, closed = block, None
        elif word == "}" and block:
            block.end = token.start()
            closed, block = block, block.parent
        tokens, depth = [], 0
    if tokens:
        yield tokens, block


def _scope(block: _Block | None, text: Text, scope: Scope) -> Scope:
    while block:
        if stage := re.match(r"stage\(['\"](.*)['\"]\)", block.header):
            scope = scope._replace(job=scope.job or stage[1])
        elif catcher := re.match(r"catchError|warnError", block.header):
            scope = scope.masked(catcher[0])
        elif block.header == "try" and (catch := block.next_sibling):
            stops = re.search(_STOPS_BUILD, text[catch.start : catch.end])
            if catch.header.startswith("catch") and not stops:
                scope = scope.masked("try/catch swallows it")
        block = block.parent
    return scope


def _script(tokens: Sequence[Token], step: int, strings: dict[int, Text], text: Text) -> Text:
    """The step's strings, joined with the variables that `+` adds to them."""
    parts = []
    for position in range(step + 1, len(tokens)):
        word, neighbours = tokens[position][0], tokens[position - 1 : position + 2]
        if position in strings:
            parts.append(strings[position])
        elif re.fullmatch(r"[\w.]+", word) and any(t[0].strip() == "+" for t in neighbours):
            parts.append(Text(f"${{env.{word}}}", text.line_at(tokens[position].start())))
    return source.joined(parts, "")


def _returns_status(tokens: Sequence[Token], text: Text) -> str | None:
    statement = "".join(token[0] for token in tokens)
    if "returnStatus:true" not in statement:
        return None
    variable = re.match(r"(?:def|int)?(\w+)=", statement)
    test = rf"\bif\s*\([^\n]*\b{variable[1]}\b" if variable else r"\A"
    is_tested = variable or statement.startswith("if")
    after = text[tokens[-1].end() :]
    return (
        None if is_tested and re.search(rf"{test}[^}}]*{_STOPS_BUILD}", after) else "returnStatus"
    )


def _unquoted(token: Token, text: Text) -> Text:
    quote = len(token["long"] or token["short"])

    def unescape(match: re.Match[str]) -> str:
        return match[5] if match[5] else escaped_character(match)

    value = re.sub(rf"{ESCAPE}|\\([\\$'\"])", unescape, token[0][quote:-quote])
    return Text(value, text.line_at(token.start()))
