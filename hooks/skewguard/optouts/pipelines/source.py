"""Text that knows its lines, and the calls that readers find in it."""

import re
from bisect import bisect_right
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple

UNKNOWN = "?"  # stands for what only the runner can know


class Word(NamedTuple):
    text: str
    line: int
    borrowed: bool = False  # its text and line are a variable's


Variables = Mapping[str, Sequence[Word]]  # every value that a name may have


class Shell(NamedTuple):
    errexit: bool = False
    pipefail: bool = False

    def with_options(self, words: Sequence[str]) -> "Shell":
        """After `set` or a shell is given these arguments."""
        errexit, pipefail = self
        turn_on = True
        for word in words:
            if word == "--":
                break
            if re.fullmatch(r"[-+][a-zA-Z]+", word):
                turn_on = word[0] == "-"
                errexit = turn_on if "e" in word else errexit
            errexit = turn_on if word == "errexit" else errexit
            pipefail = turn_on if word == "pipefail" else pipefail
        return Shell(errexit, pipefail)


STRICT = Shell(errexit=True, pipefail=True)


def shell_named(command: str) -> Shell | None:
    """The shell that a command line starts, or None if it starts something else."""
    words = command.split()
    if any(re.fullmatch(r"(?:.*[/!])?(?:ba|da|k|z|a)?sh(?:\.exe)?", word) for word in words):
        return Shell().with_options(words)
    return None


def shell_of(script: str, default: Shell | None) -> Shell | None:
    first = script.lstrip().partition("\n")[0]
    return shell_named(first) if first.startswith("#!") else default


class Scope(NamedTuple):
    job: str | None = None
    variables: Variables = MappingProxyType({})
    shell: Shell | None = Shell()  # None: not a POSIX shell
    masked_by: str | None = None
    needs: tuple[str, ...] = ()

    def masked(self, reason: str | None) -> "Scope":
        return self._replace(masked_by=self.masked_by or reason)

    def binding(self, variables: Variables) -> "Scope":
        return self._replace(variables=ChainMap(variables, self.variables))  # type: ignore[arg-type]


# A call's whole statement, and what loses its exit status. Costly, so asked for on demand.
Fate = Callable[[], tuple[str, str | None]]


class Call(NamedTuple):
    """A command that runs, or with `runs` false a value that something else may pass on."""

    words: Sequence[Word]
    line: int
    text: str
    scope: Scope
    runs: bool = True
    captured: bool = False  # its output goes to a file or another command
    fate: Fate | None = None


class Text(str):
    line: int

    def __new__(cls, text: str, line: int = 1) -> "Text":
        self = super().__new__(cls, text)
        self.line = line
        return self

    @cached_property
    def starts(self) -> list[tuple[int, int]]:
        """The offset and line of each stretch that lies on one line of the file."""
        offsets = [0, *(newline.end() for newline in re.finditer("\n", self))]
        return [(offset, self.line + row) for row, offset in enumerate(offsets)]

    def line_at(self, offset: int) -> int:
        return self.starts[bisect_right(self.starts, offset, key=lambda start: start[0]) - 1][1]

    def part(self, start: int, end: int | None = None) -> "Text":
        end = len(self) if end is None else end
        first, last = (bisect_right(self.starts, at, key=lambda s: s[0]) for at in (start, end))
        part = Text(self[start:end], self.line_at(start))
        part.starts = [(0, part.line), *((at - start, n) for at, n in self.starts[first:last])]
        return part

    def by_line(self) -> list[Word]:
        ends = [*(offset for offset, _ in self.starts[1:]), len(self)]
        pieces = zip(self.starts, ends, strict=True)
        return [Word(self[start:end].strip(), line) for (start, line), end in pieces]


def text_of(data: bytes) -> Text:
    """Never fails: a pipeline is not ours to refuse. Without its NULs, UTF-16 reads as well."""
    text = data.replace(b"\0", b"").decode("utf-8-sig", "replace")
    return Text(re.sub("\r\n?", "\n", text).lstrip("\ufffd"))


def joined(parts: Sequence[Text], separator: str) -> Text:
    whole = Text(separator.join(parts), parts[0].line if parts else 1)
    starts, offset = [], 0
    for part in parts:
        starts += [(offset + at, line) for at, line in part.starts]
        offset += len(part) + len(separator)
    whole.starts = starts or [(0, 1)]
    return whole


def quoted(argument: Text) -> Text:
    """One word of a shell command."""
    if re.fullmatch(r"[\w@%+=:,./-]+", argument):
        return argument
    return Text("'" + argument.replace("'", "'\\''") + "'", argument.line)


def logical_lines(text: Text, continuation: str = r"\\") -> Iterator[Text]:
    for line in re.finditer(rf"(?:.*{continuation}\n)*.*\n?", text):
        if line[0].strip():
            yield text.part(line.start(), line.start() + len(line[0].rstrip("\n")))


def normalised(command: str) -> str:
    return " ".join(re.sub(r"\\\n", "", command).split())


def value(name: str, text: Text, scope: Scope) -> Call:
    """A value that is not run where it stands. `name` ends in its `=` or `: `."""
    words = [word._replace(text=part) for word in text.by_line() for part in word.text.split()]
    if name.rstrip("=: ").endswith("SKIP"):
        words.append(Word(f"{name.rstrip('=: ')}={text}", text.line))
    return Call(words, text.line, normalised(f"{name}{text}"), scope, runs=False)


def bound(pairs: Iterable[tuple[str, Text]]) -> dict[str, list[Word]]:
    variables: dict[str, list[Word]] = {}
    for name, text in pairs:
        variables.setdefault(name, []).extend(word for word in text.by_line() if word.text)
    return variables
