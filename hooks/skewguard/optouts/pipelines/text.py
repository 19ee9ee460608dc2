"""Text that knows which line of its file each character is on."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

UNKNOWN = "?"  # stands for what only the runner can know
# Where files are read as one, the lines of the second start here, those of the third at twice this.
LINES_A_FILE = 1 << 32


class Word(NamedTuple):
    text: str
    line: int
    borrowed: bool = False  # its text and line are a variable's


class Stretch(NamedTuple):
    """From `offset` up to the next stretch, a text lies on this line of the file."""

    offset: int
    line: int


class Text(str):
    line: int

    def __new__(cls, text: str, line: int = 1) -> "Text":
        self = super().__new__(cls, text)
        self.line = line
        return self

    @cached_property
    def stretches(self) -> list[Stretch]:
        offsets = [0, *(newline.end() for newline in re.finditer("\n", self))]
        return [Stretch(offset, line) for line, offset in enumerate(offsets, self.line)]

    def line_at(self, offset: int) -> int:
        return self.stretches[self._stretches_up_to(offset) - 1].line

    def part(self, start: int, end: int | None = None) -> "Text":
        if end is None:
            end = len(self)
        later = self.stretches[self._stretches_up_to(start) : self._stretches_up_to(end)]
        part = Text(self[start:end], self.line_at(start))
        part.stretches = [Stretch(0, part.line), *_shifted(later, -start)]
        return part

    def last_group(self, match: re.Match[str]) -> "Text":
        """The part that the last group of a match in this text took."""
        return self.part(*match.span(match.lastindex or 0))

    def by_line(self) -> list[Word]:
        ends = [*(stretch.offset for stretch in self.stretches[1:]), len(self)]
        return [
            Word(self[stretch.offset : end].strip(), stretch.line)
            for stretch, end in zip(self.stretches, ends, strict=True)
        ]

    def _stretches_up_to(self, offset: int) -> int:
        return bisect_right(self.stretches, offset, key=attrgetter("offset"))


def _shifted(stretches: Iterable[Stretch], distance: int) -> list[Stretch]:
    return [Stretch(offset + distance, line) for offset, line in stretches]


def decoded(data: bytes) -> Text:
    """Never fails: a pipeline is not ours to refuse. Without its NULs, UTF-16 reads as well."""
    text = data.replace(b"\0", b"").decode("utf-8-sig", "replace")
    return Text(re.sub("\r\n?", "\n", text).lstrip("\ufffd"))


def joined(parts: Sequence[Text], separator: str) -> Text:
    if not parts:
        return Text("")
    whole = Text(separator.join(parts), parts[0].line)
    whole.stretches = []
    offset = 0
    for part in parts:
        whole.stretches += _shifted(part.stretches, offset)
        offset += len(part) + len(separator)
    return whole


def command_line(arguments: Iterable[Text]) -> Text:
    """The shell command that has these words."""
    return joined([quoted(argument) for argument in arguments], " ")


def quoted(argument: Text) -> Text:
    """One word of a shell command."""
    if re.fullmatch(r"[\w@%+=:,./-]+", argument):
        return argument
    return Text("'" + argument.replace("'", "'\\''") + "'", argument.line)


def logical_lines(text: Text, continuation: str = r"\\") -> Iterator[Text]:
    """The lines that are not blank, each with those that continue it."""
    for line in re.finditer(rf"(?:.*{continuation}\n)*.*\n?", text):
        if line[0].strip():
            yield text.part(line.start(), line.start() + len(line[0].rstrip("\n")))


def normalised(command: str) -> str:
    return " ".join(re.sub(r"\\\n", "", command).split())
