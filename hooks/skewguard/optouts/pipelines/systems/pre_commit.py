"""`.pre-commit-config.yaml`, and prek's form of it."""

from collections.abc import Iterator

from skewguard.optouts.pipelines.calls import (
    Call,
    Scope,
    implied_call,
)
from skewguard.optouts.pipelines.documents.nodes import (
    Fields,
    Trail,
    text_at,
    texts,
)
from skewguard.optouts.pipelines.systems.system import System

_GATE_HOOKS = {
    "skewguard-gate": "gate --fail-on-skew",
    "skewguard-integrity": "gate --integrity-only",
}


class PreCommit(System):
    paths = r"/(\.pre-commit-config\.ya?ml|prek\.toml)$"

    def job(self, trail: Trail, mapping: Fields) -> str | None:
        return text_at(mapping, "id")

    def implied_calls(self, trail: Trail, mapping: Fields, scope: Scope) -> Iterator[Call]:
        if trail == ("ci",):
            for hook in texts(mapping.get("skip")):
                yield implied_call([f"SKIP={hook}"], f"ci: skip: {hook}", hook.line, scope)
        for hook in texts(mapping.get("id")):
            if hook.startswith("skewguard") and "entry" not in mapping:
                command = ["skewguard", *_GATE_HOOKS.get(hook, "check").split()]
                command += (
                    word for word in texts(mapping.get("args")) if word == "--integrity-only"
                )
                yield implied_call(command, f"id: {hook}", hook.line, scope)
