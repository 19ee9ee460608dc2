"""Fills in what a runner substitutes before the shell sees a script, such as `${{ matrix.x }}`."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from skewguard.optouts.pipelines.source import UNKNOWN, Text, Variables, Word, joined, normalised

EXPRESSIONS = (
    r"\$?\{\{(?s:.){0,2000}?\}\}"  # GitHub, Azure, Argo, Jinja, just
    r"|<<\s*(?:parameters|pipeline)\.[\w.-]+\s*>>"  # CircleCI
    r"|\$\[\[.{0,200}?\]\]"  # GitLab
    r"|\$\((?:params|inputs)\.[\w.*\[\]-]+\)"  # Tekton
)
_MOST_SUBSTITUTIONS = 500  # for one expression, since variables can nest without end


class Expanded:
    """A script with every value that each expression may have, and the way back."""

    def __init__(self, written: Text, expressions: str | None, variables: Variables) -> None:
        self._written = written
        self._expressions = expressions
        self._variables = variables
        self._budget = 0
        pieces: list[Text] = []
        self._offsets: list[int] = []
        self._spans: list[tuple[int, int, bool]] = []  # as written, and whether substituted
        position = length = 0

        def add(piece: Text, end: int, substituted: bool) -> None:
            nonlocal position, length
            pieces.append(piece)
            self._offsets.append(length)
            self._spans.append((position, end, substituted))
            position, length = end, length + len(piece)

        for match in re.finditer(expressions, written) if expressions else ():
            add(written.part(position, match.start()), match.start(), False)
            self._budget = _MOST_SUBSTITUTIONS
            values = self._values(match[0], written.line_at(match.start()), frozenset())
            add(joined([Text(word.text, word.line) for word in values], " "), match.end(), True)
        add(written.part(position), len(written), False)
        self.text = joined(pieces, "")

    def _values(self, expression: str, line: int, open_names: frozenset[str]) -> list[Word]:
        if expression == "$$":  # make's escape
            return [Word("$", line)]
        values = list(self._candidates(expression, line, open_names))
        return [word for word in values if word.text] or [Word(UNKNOWN, line)]

    def _candidates(self, expression: str, line: int, open_names: frozenset[str]) -> Iterator[Word]:
        for token in re.finditer(
            r"""'([^']*)'|"([^"]*)"|(--[\w=-]+)|([\w-]+)(?![\w.-])""", expression
        ):
            name = token[4]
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
            return " ".join(value.text for value in self._values(match[0], word.line, open_names))

        return re.sub(self._expressions or "", fill, word.text)

    def _as_written(self, offset: int) -> tuple[int, int]:
        """The span of written text that one character came from."""
        piece = bisect_right(self._offsets, offset) - 1
        start, end, substituted = self._spans[piece]
        at = start + offset - self._offsets[piece]
        return (start, end) if substituted else (at, at + 1)

    def written(self, start: int, end: int) -> str:
        return normalised(self._written[self._as_written(start)[0] : self._as_written(end - 1)[1]])

    def written_line(self, offset: int) -> int:
        return self._written.line_at(self._as_written(offset)[0])

    def word(self, start: int, end: int) -> Word:
        line = self.text.line_at(start)
        return Word(self.text[start:end], line, borrowed=line != self.written_line(start))
