"""A script's commands and functions by name, and the options in force at each."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from tree_sitter import Node

from skewguard.optouts.pipelines.shell import syntax
from skewguard.optouts.pipelines.shell.options import Shell

_DEEPEST_CALL = 8


class Outline:
    def __init__(self, root: Node, shell: Shell) -> None:
        self.root = root
        self._shell = shell
        self.statements_in = cache(syntax.statements_in)

    @cached_property
    def functions(self) -> dict[str, Node]:
        nodes = syntax.descendants(self.root)
        return {_function_name(node): node for node in nodes if node.type == "function_definition"}

    @cached_property
    def _commands(self) -> dict[str, list[Node]]:
        by_name: dict[str, list[Node]] = {}
        for node in syntax.descendants(self.root):
            if node.type == "command":
                by_name.setdefault(syntax.name_of(node), []).append(node)
        return by_name

    def commands_named(self, name: str) -> Sequence[Node]:
        return self._commands.get(name, ())

    def run_by(self, command: Node) -> list[Node]:
        """The command, after the `"$@"` that really runs it if it is given to a function."""
        wrapper = self.functions.get(syntax.name_of(command))
        for inner in self.commands_named("$@") if wrapper else ():
            if syntax.enclosing_function(inner) == wrapper:
                return [inner, command]
        return [command]

    def call_stacks(self, stack: list[Node]) -> Iterator[list[Node]]:
        """Each way to a command: itself, a call of the function that holds it, and so on."""
        callers = [caller for caller in self._callers(stack[-1]) if caller not in stack]
        if not callers or len(stack) > _DEEPEST_CALL:
            yield stack
            return
        for caller in callers:
            yield from self.call_stacks([*stack, caller])

    def options_at(self, stack: Sequence[Node]) -> Shell:
        shell = self._shell
        for node in reversed(stack):
            for setting in self._settings_before(node, is_outermost=node == stack[-1]):
                shell = options_after(setting, shell)
        return shell

    def _callers(self, node: Node) -> Sequence[Node]:
        function = syntax.enclosing_function(node)
        if function and (name := _function_name(function)):
            return self.commands_named(name)
        return ()

    def _settings_before(self, node: Node, is_outermost: bool) -> Iterator[Node]:
        """Each `set` and `trap` that comes earlier and still holds at `node`."""
        holders: set[Node | None] = set(syntax.ancestors(node))
        # In a function, the top level's settings are those at its call.
        if is_outermost or not syntax.enclosing_function(node):
            holders.add(None)
        for setting in (*self.commands_named("set"), *self.commands_named("trap")):
            if setting.start_byte < node.start_byte and syntax.boundary_of(setting) in holders:
                yield setting


def options_after(setting: Node, shell: Shell) -> Shell:
    """`setting` is a `set` or a `trap`."""
    arguments = syntax.arguments_of(setting)
    if syntax.name_of(setting) == "set":
        return shell.with_options(arguments)
    if "ERR" in arguments and re.search(r"\bexit\b", arguments[0]):
        return shell._replace(errexit=True)
    return shell


def _function_name(definition: Node) -> str:
    return syntax.text_of(definition.child_by_field_name("name"))
