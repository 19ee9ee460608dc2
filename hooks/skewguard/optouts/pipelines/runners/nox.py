"""noxfile.py, parsed and never run."""

import ast
import warnings
from collections.abc import Iterator

from skewguard.optouts.pipelines import line_by_line, source
from skewguard.optouts.pipelines.shell import shell_script
from skewguard.optouts.pipelines.source import UNKNOWN, Call, Scope, Text

_RUNS = {
    "run",
    "run_always",
    "run_install",
    "call",
    "check_call",
    "check_output",
    "Popen",
    "system",
}
_SPEAKS = {"log", "warn", "debug", "error", "skip", "print"}


def read(text: Text, path: str) -> Iterator[Call]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = ast.parse(text)
    except (SyntaxError, ValueError, MemoryError):
        return line_by_line.calls(text, Scope())
    return _Noxfile().calls(module, Scope())


class _Noxfile:
    def __init__(self) -> None:
        self._variables: dict[str, list[Text]] = {}

    def calls(self, node: ast.AST, scope: Scope) -> Iterator[Call]:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            scope = scope._replace(job=scope.job or node.name)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            return  # a docstring
        elif isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            self._extend(target, node.value)
        elif isinstance(node, ast.Call):
            name = getattr(node.func, "attr", getattr(node.func, "id", ""))
            if name in _SPEAKS:
                return
            if name in ("append", "extend") and isinstance(node.func, ast.Attribute):
                self._extend(node.func.value, ast.List(node.args))
            elif name in _RUNS:
                yield from self._run(node, scope)
        elif isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                if isinstance(key, ast.Constant) and str(key.value).endswith("SKIP"):
                    skipped = source.joined(self._words(value), " ")
                    yield source.value(f"{key.value!s}=", skipped, scope)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield source.value("", Text(node.value, node.lineno), scope)
        for child in ast.iter_child_nodes(node):
            yield from self.calls(child, scope.masked(_swallowed(node, child)))

    def _extend(self, target: ast.expr, value: ast.expr) -> None:
        if isinstance(target, ast.Name):
            words = [*self._variables.get(target.id, ()), *self._words(value)]
            self._variables[target.id] = words[:1000]

    def _run(self, node: ast.Call, scope: Scope) -> Iterator[Call]:
        words = [word for argument in node.args for word in self._words(argument)]
        for keyword in node.keywords:
            if keyword.arg == "success_codes" and ast.unparse(keyword.value).strip("[](),") != "0":
                scope = scope.masked("success_codes")
        command = source.joined(words if len(words) == 1 else list(map(source.quoted, words)), " ")
        return shell_script.calls(command, scope)

    def _words(self, node: ast.expr) -> list[Text]:
        """Every string that an expression may contribute to a command line."""
        if isinstance(node, ast.Constant):
            return [Text(str(node.value), node.lineno)]
        if isinstance(node, ast.Name):
            return self._variables.get(node.id) or [Text(UNKNOWN, node.lineno)]
        if (
            isinstance(node, ast.Call)
            and isinstance(node.func, ast.Attribute)
            and node.func.attr == "split"
        ):
            texts = [*self._words(node.func.value), *(w for a in node.args for w in self._words(a))]
            return [Text(word, text.line) for text in texts for word in text.split()]
        children = [c for c in ast.iter_child_nodes(node) if isinstance(c, ast.expr)]
        parts = [self._words(child) for child in children]
        words = [word for part in parts for word in part]
        is_text = isinstance(node, ast.BinOp) and not any(
            isinstance(c, ast.List | ast.Tuple) for c in children
        )
        if isinstance(node, ast.JoinedStr) or (is_text and len(words) == 2):
            return [source.joined(words, "")]
        return words


def _swallowed(parent: ast.AST, child: ast.AST) -> str | None:
    if isinstance(parent, ast.Try) and child in parent.body:
        for handler in parent.handlers:
            code = ast.unparse(handler)
            if not any(way_out in code for way_out in ("raise", ".error(", "exit(1")):
                return "try/except swallows it"
    if isinstance(parent, ast.With) and any("suppress(" in ast.unparse(i) for i in parent.items):
        return "suppress() swallows it"
    return None
