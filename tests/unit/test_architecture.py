"""Holds the package to the layout in docs/architecture.md."""

import ast

import pytest

from support.repos import PROJECT

PACKAGE = PROJECT / "hooks/skewguard"
TOP_DOWN = [
    "__main__",
    "cli",
    "__init__",
    "api",
    "commands",
    "reports",
    "adoption",
    "review",
    "routes",
    "gate",
    "optouts",
    "lockstep",
    "config",
    "formats",
    "repo",
    "base",
]


def imports(path):
    """Each dotted name that the file imports, wherever in it."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def files_of(layer):
    return [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]


@pytest.mark.parametrize("layer", TOP_DOWN)
def test_imports_point_down(layer):
    above = [f"skewguard.{name}." for name in TOP_DOWN[: TOP_DOWN.index(layer)]]
    for path in files_of(layer):
        assert [name for name in imports(path) if f"{name}.".startswith(tuple(above))] == [], path
