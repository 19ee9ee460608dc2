"""Questions about a shell script's syntax tree."""

import operator
import re
from collections.abc import Iterator, Mapping, Sequence

from tree_sitter import Node

OWN_SHELL = ("subshell", "command_substitution", "process_substitution")
_COMPARISONS = {
    "-eq": operator.eq,
    "=": operator.eq,
    "==": operator.eq,
    "-ne": operator.ne,
    "!=": operator.ne,
    "-gt": operator.gt,
    ">": operator.gt,
    "-ge": operator.ge,
    ">=": operator.ge,
    "-lt": operator.lt,
    "<": operator.lt,
    "-le": operator.le,
    "<=": operator.le,
}


def descendants(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.named_children)


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def argv(node: Node) -> list[str]:
    if node.type != "command":
        return [""]
    parts = [node.child_by_field_name("name"), *node.children_by_field_name("argument")]
    return [text_of(part).strip("\"'") for part in parts]


def statements_in(node: Node) -> list[Node]:
    skipped = ("comment", "elif_clause", "else_clause")
    return [child for child in node.named_children if child.type not in skipped]


def enclosing(node: Node, kinds: Sequence[str]) -> Node | None:
    return next((above for above in ancestors(node) if above.type in kinds), None)


def is_stage(node: Node) -> bool:
    return bool(node.parent and node.parent.type == "pipeline" and node.type != "list")


def true_end(pipeline: Node) -> Node:
    """The grammar may read `a | b | c || d` as `a | ((b | c) || d)`. This gives the `b | c`."""
    while pipeline.type == "pipeline" and pipeline.named_children[-1].type == "list":
        pipeline = pipeline.named_children[-1]
        while pipeline.type == "list":
            pipeline = pipeline.named_children[0]
    return pipeline


def boundary_of(node: Node) -> Node | None:
    """The nearest function, subshell or stage of a pipeline around `node`."""
    for above in ancestors(node):
        if is_stage(above) or above.type in (*OWN_SHELL, "function_definition"):
            return above
    return None


def is_condition(node: Node) -> bool:
    if not node.parent or node.parent.type not in (
        "if_statement",
        "elif_clause",
        "while_statement",
    ):
        return False
    body = next((c for c in node.parent.children if c.type in ("then", "do_group")), node.parent)
    return node.start_byte < body.start_byte


def next_operand(node: Node) -> tuple[str, Node] | None:
    """The `&&`, `||` or `|` after a statement, and what follows it."""
    parent = node.parent
    if parent and parent.type in ("list", "pipeline") and node != parent.named_children[-1]:
        sign = next(c for c in parent.children if c.start_byte >= node.end_byte and not c.is_named)
        return sign.type.replace("|&", "|"), parent.named_children[-1]
    if parent and parent.type == "redirected_statement" and node == parent.children[0]:
        # The grammar files whatever follows a here-document's marker under the redirect.
        for redirect in parent.children[1:]:
            if right := redirect.child_by_field_name("right"):
                return text_of(redirect.child_by_field_name("operator")), right
            if redirect.type == "heredoc_redirect":
                return next((("|", c) for c in redirect.children if c.type == "pipeline"), None)
    return None


def suspends_errexit(node: Node) -> bool:
    sign, _ = next_operand(node) or ("", node)
    return (
        sign in ("&&", "||")
        or node.type in ("negated_command", "command_substitution")
        or is_condition(node)
    )


def assigned(node: Node) -> set[str]:
    return set(re.findall(r"\b([A-Za-z_]\w*)(?:\+?=|\+\+)", text_of(node)))


def _bare(node: Node | None) -> str:
    return re.sub(r"[\"'${}]", "", text_of(node))


def holds(test: Node, numbers: Mapping[str, int]) -> bool | None:
    """Whether a test such as `[ $rc -eq 1 ]` is true, or None if it is no such test."""
    signs = "|".join(_COMPARISONS)
    parts = re.fullmatch(
        rf"(?:\[\[?|\(\(|test) *([\w?]+) *({signs}) *(\d{{1,3}})[ \])]*", _bare(test)
    )
    if not parts or parts[1] not in numbers:
        return None
    return bool(_COMPARISONS[parts[2]](numbers[parts[1]], int(parts[3])))


def chosen_branch(node: Node, numbers: Mapping[str, int]) -> list[Node] | None:
    """The statements that an `if` or a `case` runs, where `numbers` decide it."""
    if node.type == "case_statement":
        number = numbers.get(_bare(node.child_by_field_name("value")))
        for item in node.named_children[1:] if number is not None else ():
            patterns = item.children_by_field_name("value")
            if {str(number), "*"} & set(map(_bare, patterns)):
                return [child for child in statements_in(item) if child not in patterns]
    elif node.type == "if_statement":
        later = [child for child in node.children if child.type in ("elif_clause", "else_clause")]
        for clause in (node, *later):
            statements = statements_in(clause)
            if clause.type == "else_clause":
                return statements
            if (is_true := bool(statements) and holds(statements[0], numbers)) is not False:
                return statements[1:] if is_true else None
        return []
    return None
