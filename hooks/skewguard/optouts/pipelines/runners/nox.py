"""noxfile.py, parsed and never run."""

import ast
from collections.abc import Iterable, Iterator

from skewguard.optouts.pipelines import line_by_line, python_syntax
from skewguard.optouts.pipelines.calls import (
    Assignment,
    Call,
    Scope,
    assignment_calls,
    value_call,
)
from skewguard.optouts.pipelines.runners.python_failures import SPEAKS, callee, swallowed_by
from skewguard.optouts.pipelines.shell import shell_script
from skewguard.optouts.pipelines.text import (
    UNKNOWN,
    Text,
    command_line,
    joined,
)

_RUNS = {
    *("run", "run_always", "run_install"),
    *("call", "check_call", "check_output", "Popen", "system"),
}
_MOST_WORDS = 1000  # that one variable is known to hold


def read(text: Text, path: str) -> Iterator[Call]:
    module = python_syntax.parse(text)
    if module is None:
        return line_by_line.calls(text, Scope())
    return _walk(module, module, Scope(), _Strings())


class _Strings:
    """Every string that an expression may contribute to a command line."""

    def __init__(self) -> None:
        self._variables: dict[str, list[Text]] = {}

    def note_assignment(self, node: ast.AST) -> None:
        match node:
            case (
                ast.Assign(targets=[ast.Name(id=name), *_], value=value)
                | ast.AugAssign(target=ast.Name(id=name), value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                self._extend(name, [value])
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="append" | "extend")):
                self._extend(name, node.args)

    def of(self, node: ast.expr) -> list[Text]:
        match node:
            case ast.Constant():
                return [Text(str(node.value), node.lineno)]
            case ast.Name():
                return self._variables.get(node.id) or [Text(UNKNOWN, node.lineno)]
            case ast.Call(func=ast.Attribute(value=receiver, attr="split")):
                texts = self.of_all([receiver, *node.args])
                return [Text(word, text.line) for text in texts for word in text.split()]
        words = self.of_all(_operands(node))
        if _is_one_string(node, words):
            return [joined(words, "")]
        return words

    def of_all(self, nodes: Iterable[ast.expr]) -> list[Text]:
        words = []
        for node in nodes:
            words += self.of(node)
        return words

    def _extend(self, name: str, values: Iterable[ast.expr]) -> None:
        words = [*self._variables.get(name, ()), *self.of_all(values)]
        self._variables[name] = words[:_MOST_WORDS]


def _operands(node: ast.expr) -> list[ast.expr]:
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]


def _is_one_string(node: ast.expr, words: list[Text]) -> bool:
    if isinstance(node, ast.BinOp) and len(words) == 2:
        return not any(isinstance(side, ast.List | ast.Tuple) for side in (node.left, node.right))
    return isinstance(node, ast.JoinedStr)


def _walk(node: ast.AST, function: ast.AST, scope: Scope, strings: _Strings) -> Iterator[Call]:
    if _is_prose(node):
        return
    strings.note_assignment(node)
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            function, scope = node, scope._replace(job=scope.job or node.name)
        case ast.Call() if callee(node) in _RUNS:
            yield from _command_calls(node, scope, strings)
        case ast.Dict():
            yield from assignment_calls(_skips(node, strings), scope)
        case ast.Constant(value=str(text)):
            yield value_call("", Text(text, node.lineno), scope)
    for child in ast.iter_child_nodes(node):
        yield from _walk(
            child, function, scope.masked(swallowed_by(node, child, function)), strings
        )


def _is_prose(node: ast.AST) -> bool:
    """A docstring or a message."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    if not (isinstance(node, ast.Call) and callee(node) in SPEAKS):
        return False
    return not any(isinstance(part, ast.Call) and callee(part) in _RUNS for part in ast.walk(node))


def _command_calls(call: ast.Call, scope: Scope, strings: _Strings) -> Iterator[Call]:
    for keyword in call.keywords:
        if keyword.arg == "success_codes" and ast.unparse(keyword.value).strip("[](),") != "0":
            scope = scope.masked("success_codes")
    words = strings.of_all(call.args)
    if len(words) == 1:  # a whole command, as for `os.system`
        return shell_script.calls(words[0], scope)
    return shell_script.calls(command_line(words), scope)


def _skips(environment: ast.Dict, strings: _Strings) -> Iterator[Assignment]:
    for key, value in zip(environment.keys, environment.values, strict=True):
        if isinstance(key, ast.Constant) and str(key.value).endswith("SKIP"):
            yield Assignment(str(key.value), joined(strings.of(value), " "))
