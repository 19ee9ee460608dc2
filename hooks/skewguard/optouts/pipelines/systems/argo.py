"""Argo Workflows."""

from typing import Any

from skewguard.optouts.pipelines.documents.nodes import (
    Fields,
    Trail,
    at,
    is_under,
    list_at,
    mappings,
    text_at,
    texts,
)
from skewguard.optouts.pipelines.shell.options import Shell, shell_named
from skewguard.optouts.pipelines.systems.system import System, ignores_failure


class Argo(System):
    def recognises(self, root: Fields) -> bool:
        return text_at(root, "apiVersion").startswith("argoproj.io/")

    def prepare(self, documents: list[Any]) -> list[Any]:
        """A step's `continueOn` covers the template that it runs, and all that this one runs."""
        templates = _templates(documents)
        forgiven = [step for step in mappings(documents) if _continues(step)]
        while forgiven:
            step = forgiven.pop()
            name = text_at(step, "template") or text_at(step, "templateRef", "template")
            if template := templates.pop(name, None):
                template["continueOn"] = {"failed": "true"}
                forgiven += mappings(template)
        return documents

    def job(self, trail: Trail, mapping: Fields) -> str | None:
        if is_under(trail, "templates"):
            return text_at(mapping, "name")
        return None

    def mask(self, mapping: Fields) -> str | None:
        if _continues(mapping):
            return "continueOn"
        return None

    def shell_in(self, mapping: Fields, inherited: Shell | None) -> Shell | None:
        if "source" not in mapping:
            return inherited
        return shell_named(" ".join(texts(mapping.get("command"))) or "sh")

    def is_script(self, trail: Trail) -> bool:
        return trail[-2:] == ("script", "source") or super().is_script(trail)


def _templates(documents: list[Any]) -> dict[str, Fields]:
    return {
        text_at(template, "name"): template
        for mapping in mappings(documents)
        for template in list_at(mapping, "templates")
        if isinstance(template, dict)
    }


def _continues(step: Fields) -> bool:
    return ignores_failure(at(step, "continueOn", "failed"))
