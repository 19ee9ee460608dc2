"""Fills in what a runner substitutes before the shell sees a script, such as `${{ matrix.x }}`."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from skewguard.optouts.pipelines.calls import Variables
from skewguard.optouts.pipelines.text import UNKNOWN, Text, Word, joined, normalised

EXPRESSIONS = (
    r"\$?\{\{(?s:.){0,2000}?\}\}"  # GitHub, Azure, Argo, Jinja, just
    r"|<<\s*(?:parameters|pipeline)\.[\w.-]+\s*>>"  # CircleCI
    r"|\$\[\[.{0,200}?\]\]"  # GitLab
    r"|\$\((?:params|inputs)\.[\w.*\[\]-]+\)"  # Tekton
)
_LITERAL_OR_NAME = r"""'([^']*)'|"([^"]*)"|(--[\w=-]+)|(?P<name>[\w-]+)(?![\w.-])"""
_MOST_SUBSTITUTIONS = 500  # for one expression, since variables can nest without end


class _Span(NamedTuple):
    start: int
    end: int


class _Piece(NamedTuple):
    text: Text
    written: _Span
    is_substituted: bool = False


class FilledScript:
    """A script with every value that each expression may have, and the way back."""

    def __init__(self, written: Text, expressions: str | None, variables: Variables) -> None:
        self._written = written
        self._pieces = list(_pieces(written, expressions, variables))
        texts = [piece.text for piece in self._pieces]
        self._offsets = list(accumulate(map(len, texts[:-1]), initial=0))
        self.text = joined(texts, "")

    def written(self, start: int, end: int) -> str:
        return normalised(self._written[self._origin(start).start : self._origin(end - 1).end])

    def written_line(self, offset: int) -> int:
        return self._written.line_at(self._origin(offset).start)

    def word(self, start: int, end: int) -> Word:
        line = self.text.line_at(start)
        return Word(self.text[start:end], line, borrowed=line != self.written_line(start))

    def _origin(self, offset: int) -> _Span:
        """The written text that one character came from."""
        position = bisect_right(self._offsets, offset) - 1
        piece = self._pieces[position]
        if piece.is_substituted:
            return piece.written
        start = piece.written.start + offset - self._offsets[position]
        return _Span(start, start + 1)


def _pieces(written: Text, expressions: str | None, variables: Variables) -> Iterator[_Piece]:
    position = 0
    if expressions:
        for match in re.finditer(expressions, written):
            yield _Piece(written.part(position, match.start()), _Span(position, match.start()))
            line = written.line_at(match.start())
            values = _Substitution(expressions, variables).values(match[0], line, frozenset())
            filling = joined([Text(word.text, word.line) for word in values], " ")
            yield _Piece(filling, _Span(*match.span()), is_substituted=True)
            position = match.end()
    yield _Piece(written.part(position), _Span(position, len(written)))


class _Substitution:
    """Of one expression, and of those in the variables that it names."""

    def __init__(self, expressions: str, variables: Variables) -> None:
        self._expressions = expressions
        self._variables = variables
        self._budget = _MOST_SUBSTITUTIONS

    def values(self, expression: str, line: int, open_names: frozenset[str]) -> list[Word]:
        if expression == "$$":  # make's escape
            return [Word("$", line)]
        values = list(self._candidates(expression, line, open_names))
        return [word for word in values if word.text] or [Word(UNKNOWN, line)]

    def _candidates(self, expression: str, line: int, open_names: frozenset[str]) -> Iterator[Word]:
        for token in re.finditer(_LITERAL_OR_NAME, expression):
            name = token["name"]
            if not name:
                literal = token[token.lastindex or 0]
                # A quoted `;` or `#` would be read as shell.
                yield Word(re.sub(r"[^\w\s=,./:@-]", " ", literal), line)
            elif name not in open_names and self._budget > 0:
                self._budget -= 1
                for word in self._variables.get(name, ()):
                    yield word._replace(text=self._filled(word, open_names | {name}))

    def _filled(self, word: Word, open_names: frozenset[str]) -> str:
        def fill(match: re.Match[str]) -> str:
            return " ".join(value.text for value in self.values(match[0], word.line, open_names))

        return re.sub(self._expressions, fill, word.text)
