"""skewguard's hooks, as `.pre-commit-config.yaml` sets them up."""

import re
from typing import Any, NamedTuple

from skewguard.config import PRE_COMMIT_CONFIG, settings
from skewguard.config.settings import Settings
from skewguard.repo.snapshot import Snapshot
from skewguard.routes.framework_hook import Hook

LOCKSTEP, FLAGS, GATE = "skewguard-lockstep", "skewguard-flags", "skewguard-gate"

# As .pre-commit-hooks.yaml declares them; a test keeps the two in step.
_CHECK = {"stages": ["pre-commit", "pre-merge-commit", "pre-push", "manual"], "always_run": "true"}
DECLARED: dict[str, dict[str, Any]] = {
    LOCKSTEP: _CHECK,
    FLAGS: _CHECK,
    GATE: {
        "stages": ["pre-commit", "manual"],
        "files": r"(^|/)(\.skewguard/config\.yaml$|results/)",
    },
}


class PreCommitConfig(NamedTuple):
    hooks: list[Hook]
    skipped_in_ci: tuple[str, ...] = ()
    submodules_in_ci: bool = False


def load(snapshot: Snapshot) -> PreCommitConfig:
    if not snapshot.has(PRE_COMMIT_CONFIG):
        return PreCommitConfig([])
    top = settings.of(snapshot.read(PRE_COMMIT_CONFIG), PRE_COMMIT_CONFIG)
    listed = (hook for repo in top["repos"].each() for hook in repo["hooks"].each())
    hooks = [_hook(hook, top) for hook in listed if hook["id"].text() in DECLARED]
    return PreCommitConfig(hooks, top["ci"]["skip"].texts(), top["ci"]["submodules"].flag())


def _hook(typed: Settings, top: Settings) -> Hook:
    id_ = typed["id"].required()
    hook = typed.over({} if "entry" in typed else DECLARED[id_])
    stages = hook["stages"].texts() or top["default_stages"].texts() or DECLARED[id_]["stages"]
    return Hook(
        id=id_,
        line=hook.line,
        stages=frozenset(s if s.startswith(("pre-", "manual")) else f"pre-{s}" for s in stages),
        always_run=hook["always_run"].flag(),
        args=(*(hook["entry"].text() or "").split(), *hook["args"].texts()),
        filters=tuple((_regex(of["files"], ""), _regex(of["exclude"], "^$")) for of in (top, hook)),
    )


def _regex(setting: Settings, default: str) -> re.Pattern[str]:
    try:
        return re.compile(setting.text() or default)
    except re.error as error:
        raise setting.error(f"is not a valid regular expression: {error.msg}") from None
