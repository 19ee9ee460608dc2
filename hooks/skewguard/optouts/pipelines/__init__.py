"""Finds the steps in a repo's pipelines that score, check or opt out.

Most commits find every pipeline in the cache, so all that parses is imported on demand.
"""

from collections.abc import Callable
from functools import cache
from itertools import chain
from typing import Any

from skewguard.base import progress
from skewguard.base.wording import count
from skewguard.config import Config
from skewguard.optouts.pipelines.selection import is_named_pipeline, outside_suites, pipeline_paths
from skewguard.optouts.steps import Step
from skewguard.repo.cache import Cache
from skewguard.repo.snapshot import Snapshot

__all__ = ["commands_in", "is_named_pipeline", "load", "outside_suites"]


def load(snapshot: Snapshot, config: Config, remembered: Cache) -> list[Step]:
    """The steps of every pipeline, in the order of their files."""
    paths = pipeline_paths(snapshot, config)
    progress.doing(f"reading {count(len(paths), 'pipeline file')}")
    rows = remembered.map(_recipe(config), snapshot, paths, _scanner(config), share=100)
    steps = list(map(Step._make, chain(*rows)))
    if not any(step.argument_files for step in steps):
        return steps
    from skewguard.optouts.pipelines import argument_files

    return argument_files.applied(steps, snapshot, config)


def commands_in(data: bytes, path: str, config: Config) -> list[Step]:
    """The steps of one file, without what its argument files add."""
    from skewguard.optouts.pipelines import analysis

    return analysis.steps_in(data, path, config.pipelines)


def _recipe(config: Config) -> object:
    """All that shapes a file's steps, beside its path and content."""
    settings = config.pipelines
    included = [pattern.path for pattern in settings.include]
    return ("pipelines", config.folder, settings.flags, settings.scoring_commands, included)


def _scanner(config: Config) -> Callable[[bytes, str], list[tuple[Any, ...]]]:
    """What the cache calls for a file that it has not seen. It can store only plain tuples."""

    @cache
    def prefilter() -> Callable[[bytes], bool]:
        from skewguard.optouts.pipelines.prefilter import Prefilter

        return Prefilter(config.pipelines).passes

    def scan(data: bytes, path: str) -> list[tuple[Any, ...]]:
        passes = prefilter()
        if not passes(data):
            return []
        return [tuple(step) for step in commands_in(data, path, config)]

    return scan
