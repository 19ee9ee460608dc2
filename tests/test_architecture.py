import ast

import pytest

from support import PROJECT

PACKAGE = PROJECT / "hooks/skewguard"
TOP_DOWN = [
    "__main__",
    "cli",
    "__init__",
    "api",
    "commands",
    "checks",
    "readers",
    "reports",
    "repo",
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def height(layer):
    return -TOP_DOWN.index(layer) if layer in TOP_DOWN else -len(TOP_DOWN)


@pytest.mark.parametrize("layer", sorted({path.stem for path in PACKAGE.glob("[a-z]*")} - {"py"}))
def test_imports_point_down(layer):
    for path in (*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")):
        used = {name[1] for name in imports(path) if name[0] == "skewguard"}
        assert all(height(other) <= height(layer) for other in used), path
        assert layer != "checks" or not used & {"readers", "reports", "repo"}, path
