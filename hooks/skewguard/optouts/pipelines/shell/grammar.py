"""Parses shell with tree-sitter."""

import re
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from skewguard.base.errors import MAX_DEPTH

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
    return Parser(Language(tree_sitter_bash.language()))


def _check_depth(root: Node) -> None:
    level = [root]
    for _ in range(MAX_DEPTH + 1):
        level = [child for node in level for child in node.named_children]
        if not level:
            return
    raise RecursionError
