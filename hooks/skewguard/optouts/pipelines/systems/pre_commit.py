"""`.pre-commit-config.yaml`."""

from collections.abc import Iterator

from skewguard.optouts.pipelines.source import Call, Scope, Word
from skewguard.optouts.pipelines.systems.system import Mapping, System, Trail, text_at, texts


class PreCommit(System):
    paths = r"/\.pre-commit-config\.ya?ml$"

    def job(self, trail: Trail, mapping: Mapping) -> str | None:
        return text_at(mapping, "id")

    def implied_calls(self, trail: Trail, mapping: Mapping, scope: Scope) -> Iterator[Call]:
        for hook in texts(mapping.get("skip")) if trail == ("ci",) else ():
            yield Call([Word(f"SKIP={hook}", hook.line)], hook.line, f"ci: skip: {hook}", scope)
