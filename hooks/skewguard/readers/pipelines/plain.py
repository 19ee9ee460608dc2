"""One command a line: PowerShell, batch files, and whatever has no reader of its own."""

import re
from collections.abc import Iterator

from skewguard.readers.pipelines import source
from skewguard.readers.pipelines.source import Call, Scope, Text, Word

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
        for token in (*_TOKEN.finditer(line), None):
            if token and token["word"]:
                tokens += [token] if not re.fullmatch(_CONTINUATION, token[0]) else []
            elif tokens and not (token and token["comment"]):
                words = [Word(re.sub("[\"'`]", "", t[0]), line.line_at(t.start())) for t in tokens]
                written = re.sub(
                    f"{_CONTINUATION}\n", " ", line[tokens[0].start() : tokens[-1].end()]
                )
                is_value = len(words) > 1 and words[1].text in ("=", "+=")
                yield Call(
                    words,
                    words[0].line,
                    source.normalised(written),
                    scope,
                    not is_value,
                    ">" in written,
                )
                tokens = []
