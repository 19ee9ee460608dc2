"""The table of systems that are configured in YAML, JSON or TOML."""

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

# A file goes to the first that owns its path, or else to the first that recognises its shape.
SYSTEMS = (
    PreCommit(),
    TaskTables(),
    GitHub(),
    Tekton(),
    Argo(),
    CircleCi(),
    Buildkite(),
    Azure(),
    GitLab(),
)


def recognise(path: str, documents: list[Any]) -> System:
    for system in SYSTEMS:
        if system.owns(path):
            return system
    roots = [root for root in documents if isinstance(root, dict)]
    for system in SYSTEMS:
        if any(map(system.recognises, roots)):
            return system
    return System()
