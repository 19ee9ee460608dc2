"""Buildkite."""

from skewguard.optouts.pipelines.systems.system import (
    Mapping,
    System,
    Trail,
    ignores_failure,
    mappings,
    text_at,
)


class Buildkite(System):
    paths = r"buildkite"
    lists_are_argv = False

    def recognises(self, root: Mapping) -> bool:
        steps = mappings(root.get("steps"))
        return any({"command", "commands"} & {*step} and "name" not in step for step in steps)

    def job(self, trail: Trail, mapping: Mapping) -> str | None:
        if trail[-2:-1] != ("steps",):
            return None
        return text_at(mapping, "key") or text_at(mapping, "label") or text_at(mapping, "name")

    def mask(self, trail: Trail, mapping: Mapping) -> str | None:
        return "skip" if ignores_failure(mapping.get("skip")) else super().mask(trail, mapping)
