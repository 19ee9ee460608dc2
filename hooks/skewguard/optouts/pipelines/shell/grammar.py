"""Parses shell with tree-sitter."""

import re
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.machinery import ExtensionFileLoader, PathFinder
from types import ModuleType

from tree_sitter import Language, Node, Parser

from skewguard.base.errors import MAX_DEPTH

_PACKAGE = "tree_sitter_bash"
# The grammar joins `\cmd` to the line above, and takes all of `EOF>file` for the marker.
_MISREAD = r"(?<!\\)\n\\(?=\w)|(?<!<)<<-? ?[A-Za-z_]\w*[>|]"


def parse(script: str) -> Node:
    """The root of its syntax tree, in which an offset in bytes is one in characters too."""
    readable = re.sub(_MISREAD, lambda match: match[0][:-1] + " ", script)
    root = _parser().parse(readable.encode("ascii", "replace")).root_node
    _check_depth(root)
    return root


@cache
def _parser() -> Parser:
    return Parser(Language(_grammar().language()))


def _grammar() -> ModuleType:
    """The package's compiled module alone, if that is where it usually is.

    The package imports `importlib.resources`, for queries that we never use, and that takes a tenth
    of a small repo's check.
    """
    package = PathFinder.find_spec(_PACKAGE)
    folders = package and package.submodule_search_locations
    spec = folders and PathFinder.find_spec(f"{_PACKAGE}._binding", folders)
    if spec and isinstance(spec.loader, ExtensionFileLoader):
        with suppress(ImportError):
            module = spec.loader.create_module(spec)
            spec.loader.exec_module(module)
            if hasattr(module, "language"):
                return module
    return import_module(_PACKAGE)


def _check_depth(root: Node) -> None:
    level = [root]
    for _ in range(MAX_DEPTH + 1):
        level = [child for node in level for child in node.named_children]
        if not level:
            return
    raise RecursionError
