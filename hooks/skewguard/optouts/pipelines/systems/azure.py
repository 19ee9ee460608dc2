"""Azure Pipelines, whose scripts stop at no failure: the last command decides."""

from skewguard.optouts.pipelines.source import Shell
from skewguard.optouts.pipelines.systems.system import (
    Mapping,
    System,
    Trail,
    is_false,
    mappings,
    text_at,
)
from skewguard.optouts.pipelines.templates import EXPRESSIONS


class Azure(System):
    shell = Shell()
    expressions = EXPRESSIONS + r"|\$\([\w.]+\)"
    paths = r"azure-pipelines|/\.(azure|azuredevops|vsts)[\w-]*/"
    obeys_shebang = False

    def recognises(self, root: Mapping) -> bool:
        lists = [
            root[key] for key in ("stages", "jobs", "steps") if isinstance(root.get(key), list)
        ]
        own_keys = {"bash", "task", "job", "displayName", "continueOnError", "pwsh"}
        return "pool" in root or any(own_keys & {*mapping} for mapping in mappings(lists))

    def job(self, trail: Trail, mapping: Mapping) -> str | None:
        return text_at(mapping, "job") or text_at(mapping, "deployment")

    def shell_in(self, mapping: Mapping, inherited: Shell | None) -> Shell | None:
        return None if text_at(mapping, "task").startswith("PowerShell") else inherited

    def mask(self, trail: Trail, mapping: Mapping) -> str | None:
        off = (f"{key}: false" for key in ("condition", "enabled") if is_false(mapping.get(key)))
        return next(off, None) or super().mask(trail, mapping)
