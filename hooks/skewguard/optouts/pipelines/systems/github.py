"""GitHub Actions: workflows and composite actions."""

import re
from collections.abc import Iterator

from skewguard.optouts.pipelines import source
from skewguard.optouts.pipelines.source import STRICT, Call, Scope, Shell, Word
from skewguard.optouts.pipelines.systems.system import Mapping, System, Trail, text_at, texts


class GitHub(System):
    paths = r"/\.(github|gitea|forgejo)/workflows/"
    obeys_shebang = False

    def recognises(self, root: Mapping) -> bool:
        return bool(text_at(root, "runs", "using")) or ("on" in root and "jobs" in root)

    def shell_in(self, mapping: Mapping, inherited: Shell | None) -> Shell | None:
        named = text_at(mapping, "shell") or text_at(mapping, "defaults", "run", "shell")
        if named:
            # Naming bash adds pipefail, which the default shell lacks.
            return {"bash": STRICT, "sh": self.shell}.get(named) or source.shell_named(named)
        on_windows = text_at(mapping, "runs-on").startswith("windows")
        return None if on_windows and inherited == self.shell else inherited

    def implied_calls(self, trail: Trail, mapping: Mapping, scope: Scope) -> Iterator[Call]:
        for action in texts(mapping.get("uses")):
            if re.fullmatch(r"[\w.-]+/skewguard@\S+", action):
                words = [Word("skewguard", action.line), Word("check", action.line)]
                yield Call(words, action.line, f"uses: {action.partition('@')[0]}", scope)
