"""GitHub Actions: workflows and composite actions."""

import re
from collections.abc import Iterator
from typing import Any

from skewguard.optouts.pipelines.calls import (
    Call,
    Scope,
    implied_call,
)
from skewguard.optouts.pipelines.documents.nodes import (
    Fields,
    Trail,
    mappings,
    text_at,
    texts,
)
from skewguard.optouts.pipelines.shell.options import STRICT, Shell, shell_named
from skewguard.optouts.pipelines.systems import github_reporting
from skewguard.optouts.pipelines.systems.system import System

_ACTIONS_GATE = {"true": ["gate --fail-on-skew"], "integrity": ["gate --integrity-only"]}


class GitHub(System):
    paths = r"/\.(github|gitea|forgejo)/workflows/"
    obeys_shebang = False

    def recognises(self, root: Fields) -> bool:
        return bool(text_at(root, "runs", "using")) or ("on" in root and "jobs" in root)

    def prepare(self, documents: list[Any]) -> list[Any]:
        for mapping in list(mappings(documents)):
            if isinstance(mapping.get("steps"), list):
                mapping["steps"] = github_reporting.with_enforcement(mapping["steps"])
        return documents

    def shell_in(self, mapping: Fields, inherited: Shell | None) -> Shell | None:
        named = text_at(mapping, "shell") or text_at(mapping, "defaults", "run", "shell")
        if named == "bash":  # naming it adds pipefail, which the default shell lacks
            return STRICT
        if named == "sh" or named.startswith("${{"):
            return self.shell
        if named:
            return shell_named(named)
        if text_at(mapping, "runs-on").startswith("windows") and inherited == self.shell:
            return None
        return inherited

    def implied_calls(self, trail: Trail, mapping: Fields, scope: Scope) -> Iterator[Call]:
        for action in texts(mapping.get("uses")):
            for command in _commands(action, mapping):
                text = f"uses: {action.partition('@')[0]}"
                yield implied_call(command.split(), text, action.line, scope)


def _commands(action: str, step: Fields) -> list[str]:
    if re.fullmatch(r"[\w.-]+/skewguard@\S+", action):
        commands = ("check", *_ACTIONS_GATE.get(text_at(step, "with", "gate"), ()))
        return [f"skewguard {command}" for command in commands]
    if re.match(r"pre-commit/action@|j178/prek-action@", action):
        return [f"pre-commit run {text_at(step, 'with', 'extra_args')}"]
    if action.startswith("./"):  # a reusable workflow, or the folder of an action
        folder = action.rstrip("/")
        return [f"{folder} {folder}/action.yml {folder}/action.yaml"]
    return []
