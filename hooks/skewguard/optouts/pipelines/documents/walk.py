"""Walks a YAML, JSON or TOML pipeline, in which every scalar is a Text."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from skewguard.optouts.pipelines import source
from skewguard.optouts.pipelines.shell import shell_script
from skewguard.optouts.pipelines.source import Call, Scope, Text, Word
from skewguard.optouts.pipelines.systems import all_systems
from skewguard.optouts.pipelines.systems.system import System, Trail, items, text_at, texts

_PROSE = {"name", "run-name", "label", "title", "displayName", "description", "desc", "summary"}
_PROSE |= {"help", "about", "body", "message", "comment", "placeholder", "prompt", "doc"}
_ARGV = ("entrypoint", "entry", "command", "cmd", "args")
_DEFINES = {"env", "environment", "variables", "vars", "matrix", "strategy", "parallel", "on"}
_DEFINES |= {"inputs", "parameters", "params", "arguments"}
_NEEDS = ("needs", "dependsOn", "depends_on", "runAfter", "dependencies")


def calls(documents: Sequence[Any], path: str) -> Iterator[Call]:
    system = all_systems.recognise(path, documents)
    for root in system.prepare(documents):
        yield from _walk(root, (), Scope(shell=system.shell), system)


def _walk(node: Any, trail: Trail, scope: Scope, system: System) -> Iterator[Call]:
    key = next((step for step in reversed(trail) if isinstance(step, str)), "")
    if isinstance(node, dict):
        yield from _mapping(node, trail, scope, system)
    elif trail and system.is_script(trail, node):
        scope = system.script_scope(trail, scope)
        for script in system.scripts(node):
            shell = source.shell_of(script, scope.shell) if system.obeys_shebang else scope.shell
            yield from shell_script.calls(script, scope._replace(shell=shell), system.expressions)
        for position, item in enumerate(node if isinstance(node, list) else ()):
            if isinstance(item, dict):
                yield from _walk(item, (*trail, position), scope, system)
    elif isinstance(node, list):
        for position, item in enumerate(node):
            yield from _walk(item, (*trail, position), scope, system)
    elif isinstance(node, Text) and key not in _PROSE:
        yield _value(key, node, scope)


def _value(key: str, text: Text, scope: Scope) -> Call:
    call = source.value(f"{key}: " if key else "", text, scope)
    if len(call.words) > 1:
        return call
    # `fail-on-skew: false` says what `--fail-on-skew=false` says.
    return call._replace(words=[*call.words, Word(f"--{key.lstrip('-')}={text}", text.line)])


def _mapping(node: dict[str, Any], trail: Trail, scope: Scope, system: System) -> Iterator[Call]:
    defined = (
        pair for key, child in items(node) if key in _DEFINES for pair in _bindings(child, None)
    )
    if variables := source.bound(defined):
        scope = scope.binding(variables)
    needs = [name for key in _NEEDS for name in texts(node.get(key))]
    scope = system.enter(trail, node, scope._replace(needs=(*scope.needs, *needs)))
    yield from system.implied_calls(trail, node, scope)
    if text_at(node, "name").endswith("SKIP"):  # `env` as a list of names and values
        yield from (
            source.value(f"{node['name']}=", text, scope) for text in texts(node.get("value"))
        )
    argv_keys = _argv_keys(node, system)
    if argv_keys:
        has_program = argv_keys != ["args"]
        parts = [] if has_program else texts(node.get("image"))
        for key in argv_keys:
            parts += (
                map(source.quoted, texts(node[key])) if isinstance(node[key], list) else [node[key]]
            )
        command = source.joined(parts, " ")
        yield from shell_script.calls(
            command, scope._replace(shell=source.Shell()), system.expressions
        )
    for key, child in items(node):
        if key not in argv_keys:
            yield from _walk(child, (*trail, key), scope, system)


def _argv_keys(node: dict[str, Any], system: System) -> list[str]:
    """The keys that together make one command line, as a container's `command` and `args` do."""

    def is_words(value: Any) -> bool:
        is_list = isinstance(value, list) and all(isinstance(item, Text) for item in value)
        return isinstance(value, Text) or (is_list and system.lists_are_argv)

    keys = [key for key in _ARGV if is_words(node.get(key))]
    return keys if len(keys) > 1 or (keys and isinstance(node[keys[0]], list)) else []


def _bindings(node: Any, name: str | None) -> Iterator[tuple[str, Text]]:
    """Names and values, in any of the shapes that CI systems declare them in."""
    if isinstance(node, Text):
        if assignment := re.match(r"(\w+)=", node):
            yield assignment[1], node.part(assignment.end())
        if name:
            yield name, node
    elif isinstance(node, list):
        for item in node:
            yield from _bindings(item, name)
    elif isinstance(node, dict):
        name = node["name"] if isinstance(node.get("name"), Text) else name
        for key, child in items(node):
            if key not in _PROSE and key != "type":
                holds_value = key in ("value", "default", "options", "values")
                yield from _bindings(child, name if holds_value else key)
