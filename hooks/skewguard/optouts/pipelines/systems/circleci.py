"""CircleCI."""

from skewguard.optouts.pipelines import source
from skewguard.optouts.pipelines.source import STRICT, Shell
from skewguard.optouts.pipelines.systems.system import (
    Mapping,
    System,
    Trail,
    ignores_failure,
    text_at,
)


class CircleCi(System):
    shell = STRICT
    paths = r"/\.circleci/"
    obeys_shebang = False

    def recognises(self, root: Mapping) -> bool:
        return "version" in root and bool({"workflows", "orbs", "executors"} & {*root})

    def shell_in(self, mapping: Mapping, inherited: Shell | None) -> Shell | None:
        named = text_at(mapping, "shell")
        return source.shell_named(named) if named else inherited

    def mask(self, trail: Trail, mapping: Mapping) -> str | None:
        return "background" if ignores_failure(mapping.get("background")) else None
