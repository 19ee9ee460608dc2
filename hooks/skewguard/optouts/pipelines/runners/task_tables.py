"""Tables of named tasks: npm's scripts, and tox, hatch, pdm, poe and pixi in TOML."""

from typing import Any

from skewguard.optouts.pipelines.calls import (
    Scope,
)
from skewguard.optouts.pipelines.documents.nodes import Fields, Trail, fields_at, is_under, texts
from skewguard.optouts.pipelines.shell.options import Shell
from skewguard.optouts.pipelines.systems.system import System, ignores_failure
from skewguard.optouts.pipelines.text import (
    Text,
    command_line,
    joined,
)


class TaskTables(System):
    shell = Shell()
    paths = r"/(package\.json|[^/]*\.toml)$"

    def prepare(self, documents: list[Any]) -> list[Any]:
        for root in documents:
            _inherit_outcome(fields_at(root, "tool", "tox") or fields_at(root))
        return documents

    def job(self, trail: Trail, mapping: Fields) -> str | None:
        if is_under(trail, "scripts", "tasks", "env"):
            return str(trail[-1])
        return None

    def is_script(self, trail: Trail) -> bool:
        if _is_task(trail) or trail[-1] in ("shell", "sequence", "composite"):
            return True
        return super().is_script(trail)

    def script_scope(self, trail: Trail, scope: Scope) -> Scope:
        if _is_task(trail):
            return scope._replace(job=str(trail[-1]))
        return scope

    def scripts(self, node: Any) -> list[Text]:
        """Each item is a command of its own: a line of shell or, for tox, a list of words."""
        if not isinstance(node, list):
            node = [node]
        commands = []
        for item in node:
            if isinstance(item, list):
                commands.append(command_line(texts(item)))
            elif isinstance(item, Text):
                commands.append(item)
        return [_with_prefix_spelled_out(command) for command in commands]


def _is_task(trail: Trail) -> bool:
    return is_under(trail, "scripts", "tasks")


def _inherit_outcome(tox: Fields) -> None:
    """Inherited commands are read in the base, and matter again only where they are masked."""
    base = fields_at(tox, "env_run_base")
    for environment in map(fields_at, fields_at(tox, "env").values()):
        if ignores_failure(environment.get("ignore_outcome")):
            environment.setdefault("commands", base.get("commands"))
        environment.setdefault("ignore_outcome", base.get("ignore_outcome"))


def _with_prefix_spelled_out(command: Text) -> Text:
    """To tox and hatch, a leading `-` means `|| true`. To tox, `!` is the shell's."""
    if command.startswith("'!' "):
        return joined([Text("!", command.line), command.part(4)], " ")
    if command.startswith("- "):
        return joined([command.part(2), Text("|| true", command.line)], " ")
    return command
