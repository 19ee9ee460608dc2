"""Tekton."""

from typing import Any

from skewguard.optouts.pipelines.documents.nodes import Fields, Trail, is_under, mappings, text_at
from skewguard.optouts.pipelines.systems.system import System


class Tekton(System):
    def recognises(self, root: Fields) -> bool:
        return text_at(root, "apiVersion").startswith("tekton.dev/")

    def prepare(self, documents: list[Any]) -> list[Any]:
        """A pipeline's `onError` also covers the task that it refers to."""
        forgiven = {
            text_at(task, "taskRef", "name"): task["onError"]
            for task in mappings(documents)
            if _continues(task)
        }
        prepared = []
        for root in documents:
            name = text_at(root, "metadata", "name")
            if name and name in forgiven:
                root = {**root, "onError": forgiven[name]}
            prepared.append(root)
        return prepared

    def job(self, trail: Trail, mapping: Fields) -> str | None:
        if not trail:
            return text_at(mapping, "metadata", "name")
        if is_under(trail, "tasks", "finally"):
            return text_at(mapping, "name")
        return None

    def mask(self, mapping: Fields) -> str | None:
        if _continues(mapping):
            return "onError: continue"
        return None


def _continues(mapping: Fields) -> bool:
    return text_at(mapping, "onError") == "continue"
