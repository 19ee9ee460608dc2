"""`.pre-commit-config.yaml`."""

from collections.abc import Iterator

from skewguard.optouts.pipelines.calls import (
    Call,
    Scope,
)
from skewguard.optouts.pipelines.documents.nodes import (
    Fields,
    Trail,
    text_at,
    texts,
)
from skewguard.optouts.pipelines.systems.system import System
from skewguard.optouts.pipelines.text import (
    Word,
)


class PreCommit(System):
    paths = r"/\.pre-commit-config\.ya?ml$"

    def job(self, trail: Trail, mapping: Fields) -> str | None:
        return text_at(mapping, "id")

    def implied_calls(self, trail: Trail, mapping: Fields, scope: Scope) -> Iterator[Call]:
        if trail != ("ci",):
            return
        for hook in texts(mapping.get("skip")):
            yield Call([Word(f"SKIP={hook}", hook.line)], hook.line, f"ci: skip: {hook}", scope)
