"""One command a line: PowerShell, batch files, and whatever has no reader of its own."""

import re
from collections.abc import Iterator

from skewguard.optouts.pipelines import source
from skewguard.optouts.pipelines.source import Call, Scope, Text, Word

_TOKEN = re.compile(
    r"""(?P<comment>(?<!\S)(?:\#|//\s|(?i:rem)\s|::\s).*)"""
    r"""|(?P<end>;|&&|\|\|?)"""
    r"""|(?P<word>(?:"[^"]*"|'[^']*'|[^\s;|&,()\[\]])+)"""
)
_CONTINUATION = r"[\\`^]"


def read(text: Text, path: str) -> Iterator[Call]:
    blanked = re.sub(r"(?s)<#.*?(?:#>|\Z)", lambda block: re.sub(".", " ", block[0]), text)
    return calls(Text(blanked), Scope())


def calls(text: Text, scope: Scope) -> Iterator[Call]:
    for line in source.logical_lines(text, _CONTINUATION):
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

    def written(stop: int | None) -> str:
        return source.normalised(re.sub(f"{_CONTINUATION}\n", " ", line[start:stop]))

    def fate() -> tuple[str, str | None]:
        is_forgiven = re.match(r"\s*\|\|(?!.*(?:throw|exit +(?:/b +)?[^0\s/]))", line[end:])
        return (written(None), "`||` follows") if is_forgiven else (written(end), None)

    is_value = len(words) > 1 and words[1].text in ("=", "+=")
    text = written(end)
    return Call(words, words[0].line, text, scope, not is_value, captured=">" in text, fate=fate)
