"""CircleCI."""

from skewguard.optouts.pipelines.documents.nodes import (
    Fields,
    text_at,
)
from skewguard.optouts.pipelines.shell.options import STRICT, Shell, shell_named
from skewguard.optouts.pipelines.systems.system import System, ignores_failure


class CircleCi(System):
    shell = STRICT
    paths = r"/\.circleci/"
    obeys_shebang = False

    def recognises(self, root: Fields) -> bool:
        return "version" in root and bool(root.keys() & {"workflows", "orbs", "executors"})

    def shell_in(self, mapping: Fields, inherited: Shell | None) -> Shell | None:
        if named := text_at(mapping, "shell"):
            return shell_named(named)
        return inherited

    def mask(self, mapping: Fields) -> str | None:
        if ignores_failure(mapping.get("background")):
            return "background"
        return None
