"""CI systems that are configured in YAML, JSON or TOML: one file each."""

from collections.abc import Sequence
from typing import Any

from skewguard.optouts.pipelines.runners.task_tables import TaskTables
from skewguard.optouts.pipelines.systems.argo import Argo
from skewguard.optouts.pipelines.systems.azure import Azure
from skewguard.optouts.pipelines.systems.buildkite import Buildkite
from skewguard.optouts.pipelines.systems.circleci import CircleCi
from skewguard.optouts.pipelines.systems.github import GitHub
from skewguard.optouts.pipelines.systems.gitlab import GitLab
from skewguard.optouts.pipelines.systems.pre_commit import PreCommit
from skewguard.optouts.pipelines.systems.system import System
from skewguard.optouts.pipelines.systems.tekton import Tekton

# The first that recognises a file reads it.
SYSTEMS = (
    TaskTables(),
    PreCommit(),
    GitHub(),
    Tekton(),
    Argo(),
    CircleCi(),
    Buildkite(),
    Azure(),
    GitLab(),
)


def recognise(path: str, documents: Sequence[Any]) -> System:
    roots = [root for root in documents if isinstance(root, dict)]
    by_path = (system for system in SYSTEMS if system.owns(f"/{path}"))
    by_shape = (system for system in SYSTEMS if any(map(system.recognises, roots)))
    return next(by_path, None) or next(by_shape, System())
