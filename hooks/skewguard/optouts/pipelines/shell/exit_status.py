"""If this command fails and the others succeed, does its script still exit 0?

It follows the failure from the command up the syntax tree, running what comes after it.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import islice

from tree_sitter import Node

from skewguard.optouts.pipelines.shell.syntax import (
    OWN_SHELL,
    ancestors,
    argv,
    assigned,
    boundary_of,
    chosen_branch,
    descendants,
    enclosing,
    holds,
    is_condition,
    is_stage,
    next_operand,
    statements_in,
    suspends_errexit,
    text_of,
    true_end,
)
from skewguard.optouts.pipelines.source import Shell

_SEQUENCES = ("program", "compound_statement", "do_group", "subshell", "command_substitution")
_BRANCHES = ("if_statement", "elif_clause", "else_clause", "case_item")
_DROP_STATUS = ("command", "declaration_command", "process_substitution", "test_command")
_GIVES_UP = ("false", "die", "fail", "fatal", "abort")  # the last four are often sourced
_STATUSES = (1, 3)  # skew, and a missed threshold: a script may forgive just one
_MOST_CALLERS = 50


class Script:
    def __init__(self, root: Node, shell: Shell) -> None:
        self.root = root
        self.shell = shell
        self.statements = cache(statements_in)

    @cached_property
    def commands(self) -> dict[str, list[Node]]:
        by_name: dict[str, list[Node]] = {}
        for node in descendants(self.root):
            if node.type == "command":
                by_name.setdefault(argv(node)[0], []).append(node)
        return by_name

    @cached_property
    def functions(self) -> dict[str, Node]:
        found = (node for node in descendants(self.root) if node.type == "function_definition")
        return {text_of(node.child_by_field_name("name")): node for node in found}

    def lost_by(self, command: Node) -> str | None:
        traps = [" ".join(argv(trap)) for trap in self.commands.get("trap", ())]
        if any(re.search(r"\bexit 0\b.* (EXIT|ERR|0)$", trap) for trap in traps):
            return "a trap exits with 0"
        chains = islice(self._call_chains([command]), _MOST_CALLERS)
        failures = (_Failure(self, chain, status) for chain in chains for status in _STATUSES)
        return next(filter(None, map(_Failure.lost_by, failures)), None)

    def _call_chains(self, chain: list[Node]) -> Iterator[list[Node]]:
        """The command, then the call of the function that holds it, and so on outwards."""
        function = enclosing(chain[-1], ["function_definition"])
        name = text_of(function.child_by_field_name("name")) if function else None
        callers = [node for node in self.commands.get(name or "\0", ()) if node not in chain]
        if not callers or len(chain) > 8:
            yield chain
            return
        for caller in callers:
            yield from self._call_chains([*chain, caller])

    def options_at(self, chain: Sequence[Node]) -> Shell:
        shell = self.shell
        for node in reversed(chain):
            inside = set(ancestors(node))
            function = enclosing(node, ["function_definition"])
            for setting in (*self.commands.get("set", ()), *self.commands.get("trap", ())):
                holder = boundary_of(setting)
                applies = holder in inside if holder else not function or node == chain[-1]
                if applies and setting.start_byte < node.start_byte:
                    shell = _after(setting, shell)
        return shell


def _after(setting: Node, shell: Shell) -> Shell:
    name, *arguments = argv(setting)
    if name == "set":
        return shell.with_options(arguments)
    exits_on_error = "ERR" in arguments and re.search(r"\bexit\b", arguments[0])
    return shell._replace(errexit=True) if exits_on_error else shell


class _Exit(Exception):
    def __init__(self, failed: bool, returns: bool = False) -> None:
        self.failed = failed
        self.returns = returns


class _Failure:
    """One failure on its way out."""

    def __init__(self, script: Script, chain: list[Node], status: int) -> None:
        self._script = script
        self._target = chain[0]
        self._chain = chain
        self._shell = script.options_at(chain)
        self._failed = True  # $? is not 0
        self._excused = False  # and errexit lets it be
        self._carriers: set[str] = set()  # variables that remember the failure
        self._numbers = {"?": status}  # those that hold its very status
        self._reason: str | None = None
        self._running: set[str] = set()

    def lost_by(self) -> str | None:
        node = self._script.root if argv(self._target)[0] == "exec" else self._target
        while parent := node.parent:
            if node.type == "function_definition":
                if len(self._chain) == 1:
                    break  # another script calls it
                self._chain = self._chain[1:]
                node, self._excused = self._chain[0], False
                continue
            if node.type in OWN_SHELL:  # what was set inside ends with it
                self._shell = self._script.options_at([node, *self._chain[1:]])
            try:
                node = self._leave(node, parent)
            except _Exit as leaving:
                self._set(leaving.failed, "`exit 0` follows")
                node = self._exit_from(node, leaving.returns)
        return None if self._failed else self._reason

    def _exit_from(self, node: Node, returns: bool) -> Node:
        """What an `exit` or a `return` at `node` ends."""
        while boundary := boundary_of(node):
            self._excused = False
            if boundary.type != "function_definition" or returns or len(self._chain) == 1:
                return boundary
            self._chain = self._chain[1:]
            node = self._chain[0]
            if is_stage(node):
                return node
        return self._script.root

    def _set(self, failed: bool, reason: str) -> None:
        if self._failed and not failed:
            self._reason = self._reason or reason
        self._failed = failed

    def _leave(self, node: Node, parent: Node) -> Node:
        """Runs the rest of `parent`, and returns the node whose status is now known."""
        self._excused = self._excused and not is_stage(node)
        if operand := next_operand(node):
            return self._operate(node, parent, *operand)
        if parent.type == "negated_command":
            self._set(not self._failed, "`!` inverts its status")
            self._excused = True
        elif is_condition(node):
            return self._branch(parent)
        elif parent.type in (*_SEQUENCES, *_BRANCHES):
            self._finish_sequence(node, parent)
        elif parent.type in _DROP_STATUS:
            self._set(False, "the command around it drops its status")
        return parent

    def _operate(self, node: Node, parent: Node, operator: str, right: Node) -> Node:
        if operator == "|":
            self._carriers.add("PIPESTATUS")
            self._set(self._failed and self._shell.pipefail, "a pipe without `set -o pipefail`")
            return true_end(parent)
        if (operator == "||") == self._failed:
            self._excused = False
            reason = f"`{operator} {text_of(right).partition(' ')[0].strip()}` follows"
            self._run(right, reason, remember=self._failed)
        else:
            self._excused = True
            # The grammar reads `a && b > f | c` as `(a && b) > f | c`.
            above = parent.parent
            if above and above.type == "redirected_statement" and above.parent:
                return above.parent if above.parent.type == "pipeline" else parent
        return parent

    def _branch(self, clause: Node) -> Node:
        if clause.type == "while_statement":
            retries = (clause.children[0].type == "until") == self._failed
            if retries and not re.search(r"\bbreak\b|\bexit 0\b", text_of(clause)):
                raise _Exit(True)  # nothing after the loop runs until it passes
            self._set(False, "it is a loop's condition")
            return clause
        statement = clause if clause.type == "if_statement" else clause.parent or clause
        taken = clause
        if self._failed:
            taken = next((c for c in statement.children if c.type == "else_clause"), clause)
        body = [] if self._failed and taken == clause else statements_in(taken)
        self._run_all([n for n in body if not is_condition(n)], "it is an `if` condition", True)
        if not body:
            self._set(False, "it is an `if` condition")
        return statement

    def _finish_sequence(self, node: Node, parent: Node) -> None:
        if node.type in ("elif_clause", "else_clause"):
            return
        if node.next_sibling and node.next_sibling.type == "&":
            self._carriers.add("!")
            self._set(False, "`&` runs it in the background")
        self._check_errexit(node)
        if self._excused:
            reason = "`set -e` passes over the left side of `&&`, and more commands follow"
        elif self._shell.errexit:
            reason = "`set -e` is off inside a condition or `$(...)`, and more commands follow"
        else:
            reason = "more commands follow without `set -e`"
        statements = self._script.statements(parent)
        first = bisect_left(statements, node.end_byte, key=lambda statement: statement.start_byte)
        for position in range(first, len(statements)):
            if not self._failed and not self._carriers:  # forgotten, so only the ending matters
                self._run_all(statements[-1:], reason, remember=False)
                break
            self._run_all([statements[position]], reason, remember=False)
        if parent.type in OWN_SHELL:
            self._excused = False

    def _check_errexit(self, statement: Node) -> None:
        if self._failed and self._shell.errexit and not self._excused:
            nodes = [
                n for start in (statement, *self._chain[1:]) for n in (start, *ancestors(start))
            ]
            if not any(map(suspends_errexit, nodes)):
                raise _Exit(True)

    def _run_all(self, statements: Sequence[Node], reason: str, remember: bool) -> None:
        for statement in statements:
            self._excused = False
            self._run(statement, reason, remember)
            self._check_errexit(statement)

    def _run(self, node: Node, reason: str, remember: bool) -> None:
        """`remember`: this runs only because of the failure, so what it assigns tells of it."""
        name, *arguments = argv(node)
        if self._run_decided(node, reason):
            return
        if node.type in ("redirected_statement", "list") and self._goes_step_by_step(node):
            left, *_ = node.named_children
            self._run(left, reason, remember)
            operator, right = next_operand(left) or ("", node)
            if operator in ("&&", "||") and (operator == "||") == self._failed:
                self._run(right, reason, remember or self._looks_at_failure(left))
            elif operator == "&&":
                self._excused = True
        elif node.type == "compound_statement" and node.children[0].type == "{":
            self._run_all(statements_in(node), reason, remember)
        elif node.type == "subshell":
            self._run_apart(statements_in(node), reason, remember)
        elif node.type == "pipeline" and not self._looks_at_failure(node):
            stages = [self._run_apart([stage], reason, remember) for stage in statements_in(node)]
            self._failed = any(stages) if self._shell.pipefail else stages[-1]
        elif self._looks_at_failure(node):
            self._carriers.update(assigned(node))
            if any(map(self._can_give_up, descendants(node))):
                raise _Exit(True, returns=not re.search(r"\bexit\b", text_of(node)))
            self._set(_passes_status_on(node), reason)
        elif name in ("exit", "return"):
            failed = (
                self._failed if not arguments else arguments[0].isdigit() and arguments[0] != "0"
            )
            self._set(failed, reason if remember else f"`{name} 0` follows")
            raise _Exit(failed, returns=name == "return")
        elif name in self._script.functions and name not in self._running:
            self._running.add(name)
            self._call(self._script.functions[name], reason, remember)
        else:
            self._carriers.update(assigned(node) if remember else ())
            self._shell = _after(node, self._shell) if name == "set" else self._shell
            is_retry = remember and argv(node) == argv(self._target)
            self._set(name in _GIVES_UP or is_retry, reason)

    def _run_decided(self, node: Node, reason: str) -> bool:
        """Runs a statement that compares the status with a number, if that is what it is."""
        numbers = dict(self._numbers)
        if node.type not in ("list", "compound_statement") or text_of(node).startswith("(("):
            self._numbers.pop("?", None)
        if (saved := re.fullmatch(r'(?:local )?(\w+)="?\$\?"?', text_of(node))) and "?" in numbers:
            self._numbers[saved[1]] = numbers["?"]
        forgiven = "a test of its status forgives it"
        if (is_true := holds(node, numbers)) is not None:
            self._reason = forgiven
            self._failed = not is_true
        elif (branch := chosen_branch(node, numbers)) is not None:
            self._reason, self._failed = forgiven, False
            self._run_all(branch, reason, remember=True)
        return is_true is not None or branch is not None

    def _goes_step_by_step(self, node: Node) -> bool:
        first = node
        while first.type == "list":
            first = first.named_children[0]
        return holds(first, self._numbers) is not None or not self._looks_at_failure(node)

    def _run_apart(self, statements: Sequence[Node], reason: str, remember: bool) -> bool:
        """In a subshell, which is all that an `exit` ends."""
        try:
            self._run_all(statements, reason, remember)
        except _Exit as leaving:
            self._set(leaving.failed, reason)
        return self._failed

    def _call(self, function: Node, reason: str, remember: bool) -> None:
        try:
            self._run(function.named_children[-1], reason, remember)
        except _Exit as leaving:
            if not leaving.returns:
                raise
            self._set(leaving.failed, reason)

    def _looks_at_failure(self, node: Node) -> bool:
        if node.type == "function_definition":
            return False
        names = [*map(re.escape, self._carriers), *([r"\?"] if self._failed else [])]
        if "!" in self._carriers and re.search(r"\bwait +[^\s;&|]", text_of(node)):
            return True
        reads = rf"(?:\$\{{?#?|\(\(\s*)(?:{'|'.join(names)})(?!\w)"
        return bool(names and re.search(reads, text_of(node)))

    def _can_give_up(self, node: Node) -> bool:
        name, *arguments = argv(node)
        if function := self._script.functions.get(name):
            return bool(re.search(r"\bexit +[^0\s]", text_of(function)))
        return name in _GIVES_UP or (name in ("exit", "return") and arguments != ["0"])


def _passes_status_on(node: Node) -> bool:
    """Whether it ends in a test of the failure or a `wait` for it, and so fails in turn."""
    if node.type in ("list", "for_statement", "do_group"):
        return _passes_status_on(statements_in(node)[-1])
    is_test = node.type == "test_command" or text_of(node).startswith("((")
    return is_test or argv(node)[0] in ("test", "wait")
