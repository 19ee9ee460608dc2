"""CI systems that are configured in YAML, JSON or TOML: one file each."""

from collections.abc import Sequence
from typing import Any

from skewguard.readers.pipelines.systems.argo import Argo
from skewguard.readers.pipelines.systems.azure import Azure
from skewguard.readers.pipelines.systems.base import System
from skewguard.readers.pipelines.systems.buildkite import Buildkite
from skewguard.readers.pipelines.systems.circleci import CircleCi
from skewguard.readers.pipelines.systems.github import GitHub
from skewguard.readers.pipelines.systems.gitlab import GitLab
from skewguard.readers.pipelines.systems.pre_commit import PreCommit
from skewguard.readers.pipelines.systems.tasks import Tasks
from skewguard.readers.pipelines.systems.tekton import Tekton

# The first that recognises a file reads it.
SYSTEMS = (
    Tasks(),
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
