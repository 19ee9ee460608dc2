"""Every word that a shell argument may expand to."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, product

from tree_sitter import Node

from skewguard.optouts.pipelines.prefilter import ESCAPE, escaped_character
from skewguard.optouts.pipelines.source import UNKNOWN, Variables, Word
from skewguard.optouts.pipelines.templates import Expanded

_MOST_WORDS, _LONGEST = 256, 1 << 16
# Stand-ins for a field break and for braces that are not quoted.
_BREAK, _OPEN, _COMMA, _CLOSE = "\0\1\2\3"
_ACTIVE = str.maketrans("{,}", _OPEN + _COMMA + _CLOSE)
_INERT = str.maketrans(_OPEN + _COMMA + _CLOSE, "{,}")
_BRACES = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")
_READS_FILE = re.compile(r"""(?:\$\(|`)\s*(?:(?:cat|xargs)\s+<?|<)\s*["']?([^\s"'`)|]+)""")

Choices = list[Word]


class Expander:
    def __init__(self, script: Expanded, variables: Variables) -> None:
        self._script = script
        self._variables = variables

    def words(self, nodes: Sequence[Node], *, split: bool = True) -> list[Word]:
        """The words of one argument, which a line continuation may have cut into several nodes."""
        line = self._script.written_line(nodes[0].start_byte)
        parts = [part for node in nodes for part in self._parts(node, quoted=not split)]
        return [
            word._replace(text=field)
            for word in _combined(parts, line)
            for text in islice(_brace_expanded(word.text), _MOST_WORDS)
            for field in text.split(_BREAK)
            if field
        ]

    def _parts(self, node: Node, quoted: bool) -> Iterator[Choices]:
        kind, word = node.type, self._script.word(node.start_byte, node.end_byte)
        if kind in ("concatenation", "command_name", "translated_string"):
            for child in node.children:
                yield from self._parts(child, quoted)
        elif kind == "string":
            yield from self._string(node)
        elif kind == "raw_string":
            yield [word._replace(text=word.text[1:-1])]
        elif kind == "ansi_c_string":
            yield [word._replace(text=re.sub(ESCAPE, escaped_character, word.text[2:-1]))]
        elif kind in ("simple_expansion", "expansion"):
            values = self._parameter(node) or [word._replace(text=UNKNOWN)]
            yield values if quoted and "[@]" not in word.text else list(map(_split, values))
        elif kind in ("command_substitution", "process_substitution"):
            yield [_split(word._replace(text=_substituted(word.text)))]
        else:
            text = word.text if quoted else word.text.translate(_ACTIVE)
            yield [word._replace(text=re.sub(r"\\\n|\\(.)", r"\1", text))]

    def _string(self, node: Node) -> Iterator[Choices]:
        position = node.start_byte + 1
        for child in (*node.named_children, None):
            if child is None or child.type != "string_content":
                literal = self._script.word(
                    position, child.start_byte if child else node.end_byte - 1
                )
                yield [literal._replace(text=re.sub(r'\\\n|\\([$`"\\])', r"\1", literal.text))]
                if child:
                    yield from self._parts(child, quoted=True)
                    position = child.end_byte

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


def _split(word: Word) -> Word:
    return word._replace(text=re.sub(r"\s+", _BREAK, word.text))


def _substituted(command: str) -> str:
    """`$(cat f)` becomes `@f`, as argparse spells it. `$(which x)` becomes `x`."""
    if reads := _READS_FILE.match(command):
        return "@" + re.sub(r"\$\{?\w+\}?", UNKNOWN, reads[1])
    looked_up = re.fullmatch(r"(?:\$\(|`)\s*(?:which|command -v)\s+([\w.-]+)\s*[)`]", command)
    return looked_up[1] if looked_up else UNKNOWN


def _brace_expanded(text: str) -> Iterator[str]:
    pending = [text]
    while pending:
        text = pending.pop()
        braces = _BRACES.search(text) if len(text) < 1024 else None
        if not braces:
            yield text.translate(_INERT)
            continue
        options = braces[1].split(_COMMA) if _COMMA in braces[1] else [f"{{{braces[1]}}}"]
        pending += (text[: braces.start()] + o + text[braces.end() :] for o in reversed(options))
