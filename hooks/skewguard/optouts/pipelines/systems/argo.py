"""Argo Workflows."""

from collections.abc import Sequence
from typing import Any

from skewguard.optouts.pipelines import source
from skewguard.optouts.pipelines.source import Shell
from skewguard.optouts.pipelines.systems.system import (
    Mapping,
    System,
    Trail,
    at,
    ignores_failure,
    mappings,
    text_at,
    texts,
)


class Argo(System):
    def recognises(self, root: Mapping) -> bool:
        return text_at(root, "apiVersion").startswith("argoproj.io/")

    def prepare(self, documents: Sequence[Any]) -> Sequence[Any]:
        """A step's `continueOn` covers the template that it runs, and all that this one runs."""
        holders = (mapping.get("templates") for mapping in mappings(list(documents)))
        templates = {
            text_at(template, "name"): template
            for listed in holders
            for template in (listed if isinstance(listed, list) else ())
            if isinstance(template, dict)
        }
        forgiven = [step for step in mappings(list(documents)) if _continues(step)]
        while forgiven:
            step = forgiven.pop()
            template = templates.pop(
                text_at(step, "template") or text_at(step, "templateRef", "template"), None
            )
            if template:
                template["continueOn"] = {"failed": "true"}
                forgiven += mappings(template)
        return documents

    def job(self, trail: Trail, mapping: Mapping) -> str | None:
        return text_at(mapping, "name") if trail[-2:-1] == ("templates",) else None

    def mask(self, trail: Trail, mapping: Mapping) -> str | None:
        return "continueOn" if _continues(mapping) else None

    def shell_in(self, mapping: Mapping, inherited: Shell | None) -> Shell | None:
        if "source" not in mapping:
            return inherited
        return source.shell_named(" ".join(texts(mapping.get("command"))) or "sh")

    def is_script(self, trail: Trail, node: Any) -> bool:
        return trail[-2:] == ("script", "source") or super().is_script(trail, node)


def _continues(step: Mapping) -> bool:
    return ignores_failure(at(step, "continueOn", "failed"))
