"""Tekton."""

from collections.abc import Sequence
from typing import Any

from skewguard.optouts.pipelines.systems.system import Mapping, System, Trail, mappings, text_at


class Tekton(System):
    def recognises(self, root: Mapping) -> bool:
        return text_at(root, "apiVersion").startswith("tekton.dev/")

    def prepare(self, documents: Sequence[Any]) -> Sequence[Any]:
        """A pipeline's `onError` also covers the task that it refers to."""
        forgiven = {
            text_at(task, "taskRef", "name"): task["onError"]
            for task in mappings(list(documents))
            if text_at(task, "onError") == "continue" and text_at(task, "taskRef", "name")
        }
        names = (text_at(root, "metadata", "name") for root in documents)
        return [
            {**root, "onError": forgiven[name]} if name in forgiven else root
            for root, name in zip(documents, names, strict=True)
        ]

    def job(self, trail: Trail, mapping: Mapping) -> str | None:
        if trail[-2:-1] in (("tasks",), ("finally",)):
            return text_at(mapping, "name")
        return None if trail else text_at(mapping, "metadata", "name")

    def mask(self, trail: Trail, mapping: Mapping) -> str | None:
        return "onError: continue" if text_at(mapping, "onError") == "continue" else None
