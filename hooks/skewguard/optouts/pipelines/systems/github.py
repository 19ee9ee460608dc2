"""GitHub Actions: workflows and composite actions."""

import re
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
from skewguard.optouts.pipelines.shell.options import STRICT, Shell, shell_named
from skewguard.optouts.pipelines.systems.system import System
from skewguard.optouts.pipelines.text import (
    Word,
)

_ACTIONS_GATE = {"true": ["gate --fail-on-skew"], "integrity": ["gate --integrity-only"]}


class GitHub(System):
    paths = r"/\.(github|gitea|forgejo)/workflows/"
    obeys_shebang = False

    def recognises(self, root: Fields) -> bool:
        return bool(text_at(root, "runs", "using")) or ("on" in root and "jobs" in root)

    def shell_in(self, mapping: Fields, inherited: Shell | None) -> Shell | None:
        named = text_at(mapping, "shell") or text_at(mapping, "defaults", "run", "shell")
        if named == "bash":  # naming it adds pipefail, which the default shell lacks
            return STRICT
        if named == "sh":
            return self.shell
        if named:
            return shell_named(named)
        if text_at(mapping, "runs-on").startswith("windows") and inherited == self.shell:
            return None
        return inherited

    def implied_calls(self, trail: Trail, mapping: Fields, scope: Scope) -> Iterator[Call]:
        for action in texts(mapping.get("uses")):
            if re.fullmatch(r"[\w.-]+/skewguard@\S+", action):
                for command in ("check", *_ACTIONS_GATE.get(text_at(mapping, "with", "gate"), ())):
                    words = [Word(word, action.line) for word in f"skewguard {command}".split()]
                    yield Call(words, action.line, f"uses: {action.partition('@')[0]}", scope)
