"""Enough of Groovy to split it into statements, and to know the blocks around each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from skewguard.optouts.pipelines.spelling import ESCAPE, escaped_character
from skewguard.optouts.pipelines.text import (
    Text,
)

_TOKEN = re.compile(
    r"(?P<comment>//.*|/\*(?s:.)*?(?:\*/|\Z)|\A#!.*)"
    r"|(?P<long>'''|\"\"\")(?s:\\.|[^\\])*?(?P=long)"
    r"|(?P<short>['\"])(?:\\(?s:.)|\$\{[^{}\n]*\}|[^\\\n])*?(?P=short)"
    r"|[\w.]+|[,+]\s*\n|\S|\n"
)
_ESCAPE = rf"{ESCAPE}|\\(?P<itself>[\\$'\"])"
_NESTING = {"(": 1, "[": 1, ")": -1, "]": -1}


class Token(NamedTuple):
    text: str
    start: int
    end: int
    quote: str | None  # of a string


@dataclass
class Block:
    header: str  # what comes before its `{`, without spaces
    start: int
    parent: "Block | None"
    end: int | None = None
    next_sibling: "Block | None" = None


class Statement(NamedTuple):
    tokens: list[Token]
    block: Block | None

    @property
    def words(self) -> list[str]:
        return [token.text for token in self.tokens]

    def blocks(self) -> Iterator[Block]:
        """Those around it, innermost first."""
        block = self.block
        while block:
            yield block
            block = block.parent


def statements(text: str) -> list[Statement]:
    found = []
    block: Block | None = None
    closed: Block | None = None
    for tokens, ending in _split(text):
        statement = Statement(tokens, block)
        if tokens:
            found.append(statement)
        if ending.text == "{":
            block = Block("".join(statement.words), ending.start, block)
            if closed:
                closed.next_sibling = block
                closed = None
        elif ending.text == "}" and block:
            block.end = ending.start
            closed, block = block, block.parent
    return found


def string_value(token: Token, text: Text) -> Text:
    assert token.quote
    written = token.text[len(token.quote) : -len(token.quote)]
    value = re.sub(_ESCAPE, lambda escape: escape["itself"] or escaped_character(escape), written)
    return Text(value, text.line_at(token.start))


def without_prose(text: str) -> str:
    """The code without its comments, and with only the variables left in each string."""

    def kept(token: re.Match[str]) -> str:
        if token["long"] or token["short"]:
            names = re.findall(r"\$\{?(\w+)", token[0])
            return '"' + "".join(f"${name}" for name in names) + '"'
        return "" if token["comment"] else token[0]

    return _TOKEN.sub(kept, text)


def _split(text: str) -> Iterator[tuple[list[Token], Token]]:
    """The tokens of each statement, and the one that ends it."""
    tokens: list[Token] = []
    depth = 0
    for token in _tokens(text):
        depth = max(depth + _NESTING.get(token.text, 0), 0)
        if token.text in ("{", "}") or (token.text in (";", "\n") and depth == 0):
            yield tokens, token
            tokens, depth = [], 0
        elif token.text != "\n":
            tokens.append(token)
    yield tokens, Token("", len(text), len(text), None)


def _tokens(text: str) -> Iterator[Token]:
    for match in _TOKEN.finditer(text + "\n"):
        if not match["comment"]:
            yield Token(match[0], match.start(), match.end(), match["long"] or match["short"])
