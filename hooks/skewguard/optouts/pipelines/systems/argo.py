"""Argo Workflows."""

import re
from collections.abc import Iterator
from typing import Any

from skewguard.optouts.pipelines.documents.nodes import (
    IMPLIED_MASK,
    IMPLIED_NEEDS,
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

_OPERAND = r"(?P<negated>!\s*)?(?P<task>[\w-]+)(?:\.(?P<result>\w+))?"


class Argo(System):
    obeys_shebang = False  # a script's `command` is given the file

    def recognises(self, root: Fields) -> bool:
        return text_at(root, "apiVersion").startswith("argoproj.io/")

    def prepare(self, documents: list[Any]) -> list[Any]:
        templates = _templates(documents)
        for template in templates.values():
            for step, earlier in _order(template):
                if target := templates.get(_template_of(step)):
                    names = filter(None, map(_template_of, earlier))
                    target[IMPLIED_NEEDS] = (*target.get(IMPLIED_NEEDS, ()), *names)
            _note_forgiven(_tasks(template))
        self.pass_on_masks(documents, templates, lambda step: [_template_of(step)])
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


def _template_of(step: Fields) -> str:
    return text_at(step, "template") or text_at(step, "templateRef", "template")


def _tasks(template: Fields) -> dict[str, Fields]:
    tasks = list_at(template, "dag", "tasks")
    return {text_at(task, "name"): task for task in tasks if isinstance(task, dict)}


def _order(template: Fields) -> Iterator[tuple[Fields, list[Fields]]]:
    """Each step or task, with those that it waits for."""
    tasks = _tasks(template)
    for task in tasks.values():
        yield task, [tasks[name] for name in _dependencies(task) if name in tasks]
    earlier: list[Fields] = []
    for group in list_at(template, "steps"):
        steps = [step for step in mappings(group) if _template_of(step)]
        yield from ((step, earlier) for step in steps)
        earlier = [*earlier, *steps]


def _dependencies(task: Fields) -> dict[str, bool]:
    """The tasks that it waits for, and whether it runs when they fail."""
    found: dict[str, bool] = dict.fromkeys(texts(task.get("dependencies")), False)
    for operand in re.finditer(_OPERAND, text_at(task, "depends")):
        is_failure = operand["result"] in ("Failed", "AllFailed")
        accepts_failure = is_failure != bool(operand["negated"])
        found[operand["task"]] = found.get(operand["task"]) or accepts_failure
    return found


def _note_forgiven(tasks: dict[str, Fields]) -> None:
    """A DAG ends as its last tasks do, so it loses a failure that all later tasks accept."""
    accepted: dict[str, bool] = {}
    for task in tasks.values():
        for name, accepts_failure in _dependencies(task).items():
            accepted[name] = accepted.get(name, True) and accepts_failure
    for name, task in tasks.items():
        if accepted.get(name):
            task[IMPLIED_MASK] = "`depends` accepts its failure"
