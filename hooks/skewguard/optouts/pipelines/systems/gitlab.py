"""GitLab CI."""

from collections.abc import Sequence
from typing import Any

from skewguard.optouts.pipelines.calls import (
    MANUAL,
    Scope,
)
from skewguard.optouts.pipelines.documents.nodes import (
    Fields,
    Trail,
    at,
    mappings,
    text_at,
    texts,
)
from skewguard.optouts.pipelines.shell.options import STRICT
from skewguard.optouts.pipelines.systems.system import System
from skewguard.optouts.pipelines.text import (
    Text,
)

_DEFAULT_STAGES = ["build", "test", "deploy"]
_NOT_JOBS = ("variables", "workflow", "include", "stages", "spec")
_MOST_REFERENCES = 10_000
_DEEPEST_REFERENCE = 10


class GitLab(System):
    shell = STRICT
    paths = r"gitlab-ci|/\.gitlab/"
    obeys_shebang = False

    def recognises(self, root: Fields) -> bool:
        jobs = (job for job in root.values() if isinstance(job, dict))
        return any("script" in job or "extends" in job for job in jobs)

    def prepare(self, documents: list[Any]) -> list[Any]:
        return [_written_out(root) for root in documents]

    def job(self, trail: Trail, mapping: Fields) -> str | None:
        if len(trail) == 1 and trail[0] not in _NOT_JOBS:
            return str(trail[0])
        return None

    def mask(self, mapping: Fields) -> str | None:
        rules = list(mappings(mapping.get("rules")))
        whens = {text_at(rule, "when") for rule in rules}
        if text_at(mapping, "when") == "never" or whens == {"never"}:
            return "when: never"
        if text_at(mapping, "when") == "manual" and "allow_failure" not in mapping:
            return MANUAL
        for part in (mapping, *rules):
            if reason := super().mask(part):
                return reason
        return None

    def script_scope(self, trail: Trail, scope: Scope) -> Scope:
        scope = scope._replace(job=scope.job or str(trail[0]))
        if trail[-1] == "after_script":
            return scope.masked("after_script cannot fail a job")
        return scope


def _written_out(root: Any) -> Any:
    if not isinstance(root, dict):
        return root
    jobs = _Resolver(root).jobs()
    stages = _stage_numbers(jobs, texts(root.get("stages")) or _DEFAULT_STAGES)
    for name, stage in stages.items():
        job = jobs[name]
        # A job waits for all earlier stages. Only a gate's `needs` matter, and the lists are long.
        if "needs" not in job and "skewguard" in " ".join(texts(job["script"])):
            earlier = [Text(other) for other, its_stage in stages.items() if its_stage < stage]
            jobs[name] = {**job, "needs": earlier}
    return jobs


def _stage_numbers(jobs: Fields, stages: Sequence[str]) -> dict[str, int]:
    """For each job that has a script."""
    numbers = {stage: number for number, stage in enumerate(stages)}
    return {
        name: numbers.get(text_at(job, "stage") or "test", 0)
        for name, job in jobs.items()
        if isinstance(job, dict) and "script" in job
    }


class _Resolver:
    """Writes out `extends` and `!reference`."""

    def __init__(self, root: Fields) -> None:
        self._root = root
        self._budget = _MOST_REFERENCES

    def jobs(self) -> Fields:
        return {name: self._resolved(self._extended(name, ()), 0) for name in self._root}

    def _extended(self, name: str, open_names: tuple[str, ...]) -> Any:
        job = self._root.get(name)
        merged: Fields = {}
        for parent in texts(at(job, "extends")):
            self._budget -= 1
            if parent in open_names or self._budget <= 0:
                continue
            inherited = self._extended(parent, (*open_names, name))
            if isinstance(inherited, dict):
                merged = _overlaid(merged, inherited)
        if not merged:
            return job
        return _overlaid(merged, job)

    def _resolved(self, node: Any, depth: int) -> Any:
        if isinstance(node, list):
            return [self._resolved(item, depth) for item in node]
        if not isinstance(node, dict):
            return node
        if "!reference" in node and depth < _DEEPEST_REFERENCE and self._budget > 0:
            self._budget -= 1
            return self._resolved(at(self._root, *texts(node["!reference"])), depth + 1)
        return {key: self._resolved(child, depth) for key, child in node.items()}


def _overlaid(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return {**under, **{key: _overlaid(under.get(key), value) for key, value in over.items()}}
