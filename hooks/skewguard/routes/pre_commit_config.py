"""skewguard's hooks, as `.pre-commit-config.yaml` or `prek.toml` sets them up."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from skewguard.config import HOOK_CONFIGS, PRE_COMMIT_CONFIG, settings
from skewguard.config.settings import Settings
from skewguard.repo import hook_stage
from skewguard.repo.snapshot import Snapshot
from skewguard.routes.framework_hook import DUTIES, INTEGRITY, FileFilter, Hook

# As .pre-commit-hooks.yaml declares them; a test keeps the two in step.
_CHECK = {"stages": [*hook_stage.ON_CLIENT, "manual"], "always_run": "true"}
_GATE = {
    "stages": [hook_stage.COMMIT, "manual"],
    "files": r"(^|/)(\.skewguard/config\.yaml$|results/)",
}
DECLARED: dict[str, Mapping[str, Any]] = {
    id_: _GATE if INTEGRITY in duties else _CHECK for id_, duties in DUTIES.items()
}


class PreCommitConfig(NamedTuple):
    path: str
    hooks: list[Hook]
    has_ci: bool = False  # a `ci:` block, which only pre-commit.ci reads
    skipped_in_ci: tuple[str, ...] = ()
    submodules_in_ci: bool = False

    def with_id(self, id_: str) -> list[Hook]:
        return [hook for hook in self.hooks if hook.id == id_]

    def judging(self, duty: str) -> list[Hook]:
        return [hook for hook in self.hooks if duty in hook.duties]


def path_in(snapshot: Snapshot) -> str:
    return next(filter(snapshot.has, HOOK_CONFIGS), PRE_COMMIT_CONFIG)


def load(snapshot: Snapshot) -> PreCommitConfig:
    path = path_in(snapshot)
    if not snapshot.has(path):
        return PreCommitConfig(path, [])
    top = settings.of(snapshot.read(path), path)
    listed = (hook for repo in top["repos"].each() for hook in repo["hooks"].each())
    hooks = [_hook(hook, top) for hook in listed if hook["id"].text() in DECLARED]
    ci = top["ci"]
    return PreCommitConfig(path, hooks, "ci" in top, ci["skip"].texts(), ci["submodules"].flag())


def _hook(typed: Settings, top: Settings) -> Hook:
    id_ = typed["id"].required()
    hook = typed if "entry" in typed else typed.over(DECLARED[id_])
    stages = hook["stages"].texts() or top["default_stages"].texts() or DECLARED[id_]["stages"]
    return Hook(
        id=id_,
        line=hook.line,
        stages=frozenset(map(_stage, stages)),
        always_run=hook["always_run"].flag(),
        args=(*(hook["entry"].text() or "").split(), *hook["args"].texts()),
        filters=(_file_filter(top), _file_filter(hook)),
    )


def _stage(typed: str) -> str:
    """The framework still takes its old names, such as `commit`."""
    if typed.startswith(("pre-", "manual")):
        return typed
    return f"pre-{typed}"


def _file_filter(holder: Settings) -> FileFilter:
    return FileFilter(_regex(holder["files"], ""), _regex(holder["exclude"], "^$"))


def _regex(setting: Settings, default: str) -> re.Pattern[str]:
    try:
        return re.compile(setting.text() or default)
    except re.error as error:
        raise setting.error(f"is not a valid regular expression: {error.msg}") from None
