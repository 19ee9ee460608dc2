"""How a file of no known system is read. Each system overrides what it does differently."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from skewguard.optouts.pipelines import source
from skewguard.optouts.pipelines.source import Call, Scope, Shell, Text
from skewguard.optouts.pipelines.templates import EXPRESSIONS

Trail = tuple[str | int, ...]
Mapping = dict[str, Any]

_SCRIPT_KEYS = {
    "run",
    "script",
    "command",
    "commands",
    "cmd",
    "cmds",
    "bash",
    "sh",
    "args",
    "entry",
}
_SCRIPT_KEYS |= {
    "entrypoint",
    "before_script",
    "after_script",
    "inlineScript",
    "powershell",
    "pwsh",
}
# No two systems give these keys different meanings, so they count in a fragment of any.
_IGNORES_FAILURE = (
    "continue-on-error",
    "allow_failure",
    "continueOnError",
    "soft_fail",
    "ignore_error",
    "ignore_outcome",
)


def items(mapping: Mapping) -> Iterator[tuple[str, Any]]:
    """With repeated keys under their own name again."""
    return ((re.sub(r" \d+$", "", key), value) for key, value in mapping.items())


def at(node: Any, *keys: str) -> Any:
    for key in keys:
        node = node.get(key) if isinstance(node, dict) else None
    return node


def text_at(node: Any, *keys: str) -> str:
    found = at(node, *keys)
    return found if isinstance(found, str) else ""


def texts(node: Any) -> list[Text]:
    """The scalars of a scalar or of nested lists."""
    if isinstance(node, list):
        return [text for item in node for text in texts(item)]
    return [node] if isinstance(node, Text) else []


def mappings(node: Any) -> Iterator[Mapping]:
    """Every mapping at or beneath `node`."""
    if isinstance(node, dict):
        yield node
    for child in (
        node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    ):
        yield from mappings(child)


def is_false(value: Any) -> bool:
    """False as a literal, or as an expression that can only be false."""
    text = re.sub(r"^\$\{\{|\}\}$", "", value.strip()).strip() if isinstance(value, str) else ""
    return bool(re.fullmatch(r"(?i)(false|no|off|0)(\s*&&[^|]*)?|[^|]*&&\s*false", text))


def ignores_failure(value: Any) -> bool:
    """For `allow_failure` and its kin, which may list the exit statuses that they forgive."""
    if isinstance(value, dict | list):
        codes = [
            code for entry in mappings(value) for part in entry.values() for code in texts(part)
        ]
        return not {"1", "2", "3", "*"}.isdisjoint(codes)
    return bool(value) and not is_false(value)


class System:
    shell: Shell | None = Shell(errexit=True)
    expressions = EXPRESSIONS
    paths = "(?!)"  # a regex for the paths that are this system's, whatever they hold
    obeys_shebang = True
    lists_are_argv = True  # for `command` and `args`

    def owns(self, path: str) -> bool:
        return bool(re.search(self.paths, path))

    def recognises(self, root: Mapping) -> bool:
        return False

    def prepare(self, documents: Sequence[Any]) -> Sequence[Any]:
        """The documents, with what the runner resolves across them written out."""
        return documents

    def job(self, trail: Trail, mapping: Mapping) -> str | None:
        """The name of the job that this mapping is."""
        if len(trail) == 2 and trail[0] in ("jobs", "tasks", "services", "commands", "steps"):
            return trail[1] if isinstance(trail[1], str) else text_at(mapping, "name")
        return None

    def mask(self, trail: Trail, mapping: Mapping) -> str | None:
        """What in this mapping keeps a failure beneath it from failing the job."""
        if is_false(mapping.get("if")):
            return "if: false"
        return next((key for key in _IGNORES_FAILURE if ignores_failure(mapping.get(key))), None)

    def shell_in(self, mapping: Mapping, inherited: Shell | None) -> Shell | None:
        return inherited

    def enter(self, trail: Trail, mapping: Mapping, scope: Scope) -> Scope:
        job, shell = self.job(trail, mapping) or scope.job, self.shell_in(mapping, scope.shell)
        return scope._replace(job=job, shell=shell).masked(self.mask(trail, mapping))

    def implied_calls(self, trail: Trail, mapping: Mapping, scope: Scope) -> Iterator[Call]:
        """Commands that a mapping stands for without spelling them."""
        return iter(())

    def is_script(self, trail: Trail, node: Any) -> bool:
        return trail[-1] in _SCRIPT_KEYS

    def script_scope(self, trail: Trail, scope: Scope) -> Scope:
        return scope._replace(shell=None) if trail[-1] in ("pwsh", "powershell") else scope

    def scripts(self, node: Any) -> list[Text]:
        """What each start of a shell is given."""
        return [source.joined(texts(node), "\n")]
