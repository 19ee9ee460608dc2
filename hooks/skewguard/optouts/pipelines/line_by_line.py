"""One command a line: PowerShell, batch files, and whatever has no reader of its own."""

import re
from collections.abc import Iterator
from functools import partial

from skewguard.optouts.pipelines.calls import Call, Outcome, Scope
from skewguard.optouts.pipelines.text import Text, Word, logical_lines, normalised

_TOKEN = re.compile(
    r"""(?P<comment>(?<!\S)(?:\#|//\s|(?i:rem)\s|::\s).*)"""
    r"""|(?P<end>;|&&|\|\|?)"""
    r"""|(?P<word>(?:"[^"]*"|'[^']*'|[^\s;|&,()\[\]])+)"""
)
_CONTINUATION = r"[\\`^]"
_BLOCK_COMMENT = r"(?s)<#.*?(?:#>|\Z)"
_FORGIVES = r"\s*\|\|(?!.*(?:throw|exit +(?:/b +)?[^0\s/]))"


def read(text: Text, path: str) -> Iterator[Call]:
    blanked = re.sub(_BLOCK_COMMENT, lambda comment: re.sub(".", " ", comment[0]), text)
    return calls(Text(blanked), Scope())


def calls(text: Text, scope: Scope) -> Iterator[Call]:
    for line in logical_lines(text, _CONTINUATION):
        tokens: list[re.Match[str]] = []
        for token in _TOKEN.finditer(f"{line};"):
            if token["word"] and not re.fullmatch(_CONTINUATION, token[0]):
                tokens.append(token)
            elif tokens and not token["word"]:
                yield _call(line, tokens, scope)
                tokens = []


def _call(line: Text, tokens: list[re.Match[str]], scope: Scope) -> Call:
    start, end = tokens[0].start(), tokens[-1].end()
    words = [Word(re.sub("[\"'`]", "", token[0]), line.line_at(token.start())) for token in tokens]
    is_assignment = len(words) > 1 and words[1].text in ("=", "+=")
    text = _on_one_line(line[start:end])
    return Call(
        words,
        words[0].line,
        text,
        scope,
        runs=not is_assignment,
        captured=">" in text,
        find_outcome=partial(_outcome, line, start, end),
    )


def _outcome(line: str, start: int, end: int) -> Outcome:
    if re.match(_FORGIVES, line[end:]):
        return Outcome(_on_one_line(line[start:]), "`||` follows")
    return Outcome(_on_one_line(line[start:end]))


def _on_one_line(command: str) -> str:
    return normalised(re.sub(f"{_CONTINUATION}\n", " ", command))
