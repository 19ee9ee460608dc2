"""Task runners: npm scripts, and tox, hatch, pdm, poe and pixi in TOML."""

from typing import Any

from skewguard.optouts.pipelines import source
from skewguard.optouts.pipelines.source import Scope, Shell, Text
from skewguard.optouts.pipelines.systems.system import Mapping, System, Trail, texts

_TABLES = ("scripts", "tasks", "env")


class TaskTables(System):
    shell = Shell()
    paths = r"/(package\.json|[^/]*\.toml)$"

    def job(self, trail: Trail, mapping: Mapping) -> str | None:
        return str(trail[-1]) if len(trail) > 1 and trail[-2] in _TABLES else None

    def is_script(self, trail: Trail, node: Any) -> bool:
        return (
            _is_task(trail)
            or trail[-1] in ("shell", "sequence", "composite")
            or super().is_script(trail, node)
        )

    def script_scope(self, trail: Trail, scope: Scope) -> Scope:
        return scope._replace(job=str(trail[-1])) if _is_task(trail) else scope

    def scripts(self, node: Any) -> list[Text]:
        """Each item is a command of its own: a line of shell or, for tox, a list of words."""
        commands = [
            source.joined(list(map(source.quoted, texts(item))), " ")
            if isinstance(item, list)
            else item
            for item in (node if isinstance(node, list) else [node])
            if isinstance(item, list | Text)
        ]
        # To tox and hatch, a leading `-` means what `|| true` means.
        return [
            source.joined([command.part(2), Text("|| true", command.line)], " ")
            if command.startswith("- ")
            else command
            for command in commands
        ]


def _is_task(trail: Trail) -> bool:
    return len(trail) > 1 and trail[-2] in ("scripts", "tasks")
