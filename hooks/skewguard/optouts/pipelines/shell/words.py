"""Every word that a shell argument may expand to."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, product

from tree_sitter import Node

from skewguard.optouts.pipelines.calls import Variables
from skewguard.optouts.pipelines.spelling import unescaped
from skewguard.optouts.pipelines.templates import FilledScript
from skewguard.optouts.pipelines.text import UNKNOWN, Word

_MOST_WORDS = 256
_LONGEST = 1 << 16
_LONGEST_WITH_BRACES = 1024
# Stand-ins for a field break and for braces that are not quoted.
_BREAK, _OPEN, _COMMA, _CLOSE = "\0\1\2\3"
_ACTIVE = str.maketrans("{,}", _OPEN + _COMMA + _CLOSE)
_INERT = str.maketrans(_OPEN + _COMMA + _CLOSE, "{,}")
_BRACES = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")
_READS_FILE = re.compile(r"""(?:\$\(|`)\s*(?:(?:cat|xargs)\s+<?|<)\s*["']?([^\s"'`)|]+)""")
_LOOKS_UP_PROGRAM = re.compile(r"(?:\$\(|`)\s*(?:which|command -v)\s+([\w.-]+)\s*[)`]")

Choices = list[Word]  # what one part of an argument may be


class Expander:
    def __init__(self, script: FilledScript, variables: Variables) -> None:
        self._script = script
        self._variables = variables

    def words(self, nodes: Sequence[Node], *, split: bool = True) -> list[Word]:
        """The words of some arguments. Without `split`, they expand as if in quotes."""
        words: list[Word] = []
        for argument in self._arguments(nodes):
            line = self._script.written_line(argument[0].start_byte)
            parts = [part for node in argument for part in self._parts(node, quoted=not split)]
            for word in _combined(parts, line):
                words += _fields(word)
        return words

    def _arguments(self, nodes: Sequence[Node]) -> list[list[Node]]:
        """The grammar ends a word at a line continuation, and the shell does not."""
        arguments: list[list[Node]] = []
        for node in nodes:
            if node.type == "comment":
                continue
            if arguments and self._are_adjacent(arguments[-1][-1], node):
                arguments[-1].append(node)
            else:
                arguments.append([node])
        return arguments

    def _are_adjacent(self, left: Node, right: Node) -> bool:
        gap = self._script.text[left.end_byte : right.start_byte]
        return not gap.replace("\\\n", "")

    def _parts(self, node: Node, quoted: bool) -> Iterator[Choices]:
        if node.type in ("concatenation", "command_name", "translated_string"):
            for child in node.children:
                yield from self._parts(child, quoted)
        elif node.type == "string":
            yield from self._string(node)
        elif node.type in ("simple_expansion", "expansion"):
            yield self._expansion(node, quoted)
        else:
            word = self._script.word(node.start_byte, node.end_byte)
            yield [word._replace(text=_meaning(node.type, word.text, quoted))]

    def _string(self, node: Node) -> Iterator[Choices]:
        position = node.start_byte + 1
        for child in node.named_children:
            if child.type != "string_content":
                yield [self._in_double_quotes(position, child.start_byte)]
                yield from self._parts(child, quoted=True)
                position = child.end_byte
        yield [self._in_double_quotes(position, node.end_byte - 1)]

    def _in_double_quotes(self, start: int, end: int) -> Word:
        word = self._script.word(start, end)
        return word._replace(text=re.sub(r'\\\n|\\([$`"\\])', r"\1", word.text))

    def _expansion(self, node: Node, quoted: bool) -> Choices:
        written = self._script.word(node.start_byte, node.end_byte)
        values = self._parameter(node) or [written._replace(text=UNKNOWN)]
        if quoted and "[@]" not in written.text:
            return values
        return [word._replace(text=_split(word.text)) for word in values]

    def _parameter(self, node: Node) -> Choices:
        """The values of `$X`, and for `${X:-word}` and its kin also the word."""
        name, *operands = node.named_children or [node]
        text = self._script.text[name.start_byte : name.end_byte]
        known = self._variables.get(text.partition("[")[0], ())
        values = [word._replace(borrowed=True) for word in known]
        operator = node.child_by_field_name("operator")
        if operator and operator.type.lstrip(":") in ("-", "=", "+"):
            parts = [part for operand in operands for part in self._parts(operand, quoted=True)]
            values += _combined(parts, self._script.written_line(node.start_byte))
        return values


def _combined(parts: Sequence[Choices], line: int) -> Choices:
    parts = [choices for choices in parts if any(word.text for word in choices)]
    if len(parts) == 1:
        return parts[0]
    picks = islice(product(*parts), _MOST_WORDS)
    return [Word("".join(word.text for word in pick)[:_LONGEST], line) for pick in picks]


def _fields(word: Word) -> Iterator[Word]:
    for text in islice(_brace_expanded(word.text), _MOST_WORDS):
        for field in filter(None, text.split(_BREAK)):
            yield word._replace(text=field)


def _meaning(kind: str, written: str, quoted: bool) -> str:
    """Of a part that has just one."""
    if kind == "raw_string":
        return written[1:-1]
    if kind == "ansi_c_string":
        return unescaped(written[2:-1])
    if kind in ("command_substitution", "process_substitution"):
        return _split(_substituted(written))
    if not quoted:
        written = written.translate(_ACTIVE)
    return re.sub(r"\\\n|\\(.)", r"\1", written)


def _split(text: str) -> str:
    return re.sub(r"\s+", _BREAK, text)


def _substituted(command: str) -> str:
    """`$(cat f)` becomes `@f`, as argparse spells it. `$(which x)` becomes `x`."""
    if reads := _READS_FILE.match(command):
        return "@" + re.sub(r"\$\{?\w+\}?", UNKNOWN, reads[1])
    if looks_up := _LOOKS_UP_PROGRAM.fullmatch(command):
        return looks_up[1]
    return UNKNOWN


def _brace_expanded(text: str) -> Iterator[str]:
    pending = [text]
    while pending:
        text = pending.pop()
        if len(text) < _LONGEST_WITH_BRACES and (braces := _BRACES.search(text)):
            before, after = text[: braces.start()], text[braces.end() :]
            pending += (before + option + after for option in reversed(_options(braces[1])))
        else:
            yield text.translate(_INERT)


def _options(inside_braces: str) -> list[str]:
    if _COMMA in inside_braces:
        return inside_braces.split(_COMMA)
    return ["{" + inside_braces + "}"]
