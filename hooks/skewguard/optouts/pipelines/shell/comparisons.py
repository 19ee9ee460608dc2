"""Decides the tests that compare a known exit status with a number."""

import operator
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

from tree_sitter import Node

from skewguard.optouts.pipelines.shell.syntax import (
    LATER_CLAUSES,
    operation_after,
    statements_in,
    text_of,
)

_SIGNS = {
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
_TEST = re.compile(r"(?:\[\[?|\(\(|test)([^\])]*)[ \])]*")
_COMPARISON = re.compile(
    rf" *(?P<name>[\w?]+) *(?P<sign>{'|'.join(_SIGNS)}) *(?P<number>\d{{1,3}}) *"
)


def holds(test: Node, statuses: Mapping[str, int]) -> bool | None:
    """Whether a test such as `[ $rc -eq 1 ]` is true, or None if it is no such test."""
    inside = _TEST.fullmatch(_bare(test))
    if not inside:
        return None
    alternatives = [
        [_compared(term, statuses) for term in re.split(r"&&| -a ", alternative)]
        for alternative in re.split(r"\|\|| -o ", inside[1])
    ]
    if any(None in terms for terms in alternatives):
        return None
    return any(map(all, alternatives))


def condition_holds(condition: Node, statuses: Mapping[str, int]) -> bool | None:
    """As `holds`, also for tests that `!` inverts, or that `&&` and `||` join."""
    if condition.type == "negated_command":
        is_true = holds(condition.named_children[0], statuses)
        return None if is_true is None else not is_true
    if condition.type != "list":
        return holds(condition, statuses)
    left = condition.named_children[0]
    is_true, operation = condition_holds(left, statuses), operation_after(left)
    if is_true is None or operation is None or is_true == (operation.operator == "||"):
        return is_true
    saved = {name: status for name, status in statuses.items() if name != "?"}
    return condition_holds(operation.right, saved)


def _compared(term: str, statuses: Mapping[str, int]) -> bool | None:
    comparison = _COMPARISON.fullmatch(term)
    if not comparison or comparison["name"] not in statuses:
        return None
    compare = _SIGNS[comparison["sign"]]
    return bool(compare(statuses[comparison["name"]], int(comparison["number"])))


def chosen_branch(node: Node, statuses: Mapping[str, int]) -> list[Node] | None:
    """The statements that an `if` or a `case` runs, where `statuses` decide it."""
    if node.type == "case_statement":
        return _chosen_item(node, statuses)
    if node.type == "if_statement":
        return _chosen_clause(node, statuses)
    return None


def _chosen_item(case: Node, statuses: Mapping[str, int]) -> list[Node] | None:
    status = statuses.get(_bare(case.child_by_field_name("value")))
    if status is None:
        return None
    for item in case.named_children[1:]:
        patterns = item.children_by_field_name("value")
        if any(fnmatchcase(str(status), _bare(pattern)) for pattern in patterns):
            return [child for child in statements_in(item) if child not in patterns]
        if not all(re.fullmatch(r"[][\d!?*-]*", _bare(pattern)) for pattern in patterns):
            return None  # a variable, say
    return []


def _chosen_clause(statement: Node, statuses: Mapping[str, int]) -> list[Node] | None:
    later = [child for child in statement.children if child.type in LATER_CLAUSES]
    for clause in (statement, *later):
        statements = statements_in(clause)
        if clause.type == "else_clause":
            return statements
        if not statements:
            continue
        condition, *body = statements
        is_true = condition_holds(condition, statuses)
        if is_true is None:
            return None
        if is_true:
            return body
    return []


def _bare(node: Node | None) -> str:
    return re.sub(r"[\"'${}]", "", text_of(node))
