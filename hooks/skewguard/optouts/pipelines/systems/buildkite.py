"""Buildkite."""

from skewguard.optouts.pipelines.documents.nodes import Fields, Trail, is_under, mappings, text_at
from skewguard.optouts.pipelines.systems.system import System, ignores_failure


class Buildkite(System):
    paths = r"buildkite"
    lists_are_argv = False

    def recognises(self, root: Fields) -> bool:
        steps = mappings(root.get("steps"))
        return any(step.keys() & {"command", "commands"} and "name" not in step for step in steps)

    def job(self, trail: Trail, mapping: Fields) -> str | None:
        if not is_under(trail, "steps"):
            return None
        return text_at(mapping, "key") or text_at(mapping, "label") or text_at(mapping, "name")

    def mask(self, mapping: Fields) -> str | None:
        if ignores_failure(mapping.get("skip")):
            return "skip"
        return super().mask(mapping)
