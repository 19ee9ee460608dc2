"""Any other text, such as Python, `.env` or Groovy: the full flag, and a quoted gate."""

import ast
import re
from collections.abc import Iterator

from skewguard.optouts.pipelines import python_syntax
from skewguard.optouts.pipelines.calls import Call, Scope
from skewguard.optouts.pipelines.text import Text, Word, normalised
from skewguard.optouts.steps import TRIAL_OPTIONS

_LONGEST_TEXT = 300  # of a line that a finding quotes
_BLOCK_COMMENT = r"(?ms)^[ \t]*(?:/\*.*?\*/|<!--.*?-->)"
_LINE_COMMENT = r"""^\s*(?:;|--\s|%\s).*|("[^"]*"|'[^']*')|(?<!\S)(?:#|//).*"""
_DEFINERS = ("add_argument", "add_option", "addoption", "option", "Option", "addOption")
_SPEAKERS = ("print", "echo", "debug", "info", "warn", "warning", "error", "log", "exit")
_DEFINES_OR_SPEAKS = rf"\b(?:{'|'.join((*_DEFINERS, *_SPEAKERS))})\(\s*[\"'`]"
# A harness that looks for the flag among its arguments defines it as well.
_COMPARED = (
    r"""(?:[=!]=|\bcase|\.(?:includes|contains)\()\s*["']-[\w-]+"""
    r"""|(?<![\w-])-[\w-]+["']\s+(not )?in\b"""
)
_QUOTED_GATE = r"""["'`]skewguard["'`,\s]+(gate|promote|test)\b"""


def read(text: Text, path: str) -> Iterator[Call]:
    code = re.sub(_BLOCK_COMMENT, lambda comment: "\n" * comment[0].count("\n"), text)
    prose = _python_prose(text) if path.endswith(".py") else set()
    for number, line in enumerate(code.split("\n"), 1):
        if number not in prose and not re.search(_DEFINES_OR_SPEAKS, line):
            yield from _calls(re.sub(_LINE_COMMENT, r"\1", line), number)


def _calls(line: str, number: int) -> Iterator[Call]:
    shown = normalised(line)[:_LONGEST_TEXT]
    if "-" in line:
        yield Call([Word(re.sub(_COMPARED, "", line), number)], number, shown, Scope(), runs=False)
    if gate := re.search(_QUOTED_GATE, line):
        # What else it is given, and what becomes of its failure, only its own language can tell.
        trial = [option for option in TRIAL_OPTIONS if option in line[gate.end() :]]
        words = [Word(word, number) for word in ("skewguard", gate[1], "--fail-on-skew", *trial)]
        yield Call(words, number, shown, Scope())


def _python_prose(text: str) -> set[int]:
    """The lines of docstrings, messages and the definitions of options."""
    module = python_syntax.parse(text)
    if module is None:
        return set()
    lines: set[int] = set()
    for node in ast.walk(module):
        if isinstance(node, ast.stmt | ast.expr) and _is_prose(node):
            lines.update(range(node.lineno, (node.end_lineno or node.lineno) + 1))
    return lines


def _is_prose(node: ast.AST) -> bool:
    match node:
        case ast.Expr(value=ast.Constant()) | ast.Raise():
            return True
        case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name), args=[first, *_]):
            is_message = name in _SPEAKERS and isinstance(first, ast.Constant | ast.JoinedStr)
            return is_message or name in _DEFINERS
    return False
