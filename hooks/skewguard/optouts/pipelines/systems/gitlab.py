"""GitLab CI."""

from collections.abc import Sequence
from typing import Any

from skewguard.optouts.pipelines.source import STRICT, Scope, Text
from skewguard.optouts.pipelines.systems.system import (
    Mapping,
    System,
    Trail,
    at,
    mappings,
    text_at,
    texts,
)

_DEFAULT_STAGES = ["build", "test", "deploy"]
_NOT_JOBS = ("variables", "workflow", "include", "stages", "spec")
_MOST_REFERENCES = 10_000


class GitLab(System):
    shell = STRICT
    paths = r"gitlab-ci|/\.gitlab/"
    obeys_shebang = False

    def recognises(self, root: Mapping) -> bool:
        return any(
            isinstance(job, dict) and {"script", "extends"} & {*job} for job in root.values()
        )

    def prepare(self, documents: Sequence[Any]) -> Sequence[Any]:
        return [
            _Resolver(root).pipeline() if isinstance(root, dict) else root for root in documents
        ]

    def job(self, trail: Trail, mapping: Mapping) -> str | None:
        return str(trail[0]) if len(trail) == 1 and trail[0] not in _NOT_JOBS else None

    def mask(self, trail: Trail, mapping: Mapping) -> str | None:
        rules = list(mappings(mapping.get("rules")))
        whens = {text_at(rule, "when") for rule in rules}
        if text_at(mapping, "when") == "never" or whens == {"never"}:
            return "when: never"
        if text_at(mapping, "when") == "manual" and "allow_failure" not in mapping:
            return "when: manual, which allows failure"
        masks = (System.mask(self, trail, part) for part in (mapping, *rules))
        return next(filter(None, masks), None)

    def script_scope(self, trail: Trail, scope: Scope) -> Scope:
        scope = scope if scope.job else scope._replace(job=str(trail[0]))
        return scope.masked(
            "after_script cannot fail a job" if trail[-1] == "after_script" else None
        )


class _Resolver:
    """Writes out `extends`, `!reference` and the order of stages."""

    def __init__(self, root: Mapping) -> None:
        self._root = root
        self._budget = _MOST_REFERENCES

    def pipeline(self) -> Mapping:
        jobs = {name: self._resolved(self._extended(name, ()), 0) for name in self._root}
        order = {
            stage: n for n, stage in enumerate(texts(self._root.get("stages")) or _DEFAULT_STAGES)
        }
        stages = {
            name: order.get(text_at(job, "stage") or "test", 0)
            for name, job in jobs.items()
            if isinstance(job, dict) and "script" in job
        }
        for name, stage in stages.items():
            if "needs" not in jobs[name] and "skewguard" in " ".join(texts(jobs[name]["script"])):
                earlier = [Text(other) for other, its_stage in stages.items() if its_stage < stage]
                jobs[name] = {**jobs[name], "needs": earlier}
        return jobs

    def _extended(self, name: str, open_names: tuple[str, ...]) -> Any:
        job = self._root.get(name)
        merged: Mapping = {}
        for parent in texts(at(job, "extends")):
            self._budget -= 1
            if parent not in open_names and self._budget > 0:
                inherited = self._extended(parent, (*open_names, name))
                merged = _overlaid(merged, inherited) if isinstance(inherited, dict) else merged
        return _overlaid(merged, job) if merged else job

    def _resolved(self, node: Any, depth: int) -> Any:
        if isinstance(node, list):
            return [self._resolved(item, depth) for item in node]
        if not isinstance(node, dict):
            return node
        if "!reference" in node and depth < 10 and self._budget > 0:
            self._budget -= 1
            return self._resolved(at(self._root, *texts(node["!reference"])), depth + 1)
        return {key: self._resolved(child, depth) for key, child in node.items()}


def _overlaid(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return {**under, **{key: _overlaid(under.get(key), value) for key, value in over.items()}}
