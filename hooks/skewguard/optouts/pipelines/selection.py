"""Which of a repo's files may be pipelines."""

from collections.abc import Sequence
from itertools import filterfalse

from skewguard.base.patterns import any_match
from skewguard.config import OWN_FOLDER, Config
from skewguard.lockstep import corpus_files
from skewguard.optouts.pipelines.readers import reader_for
from skewguard.repo.snapshot import Snapshot


def pipeline_paths(snapshot: Snapshot, config: Config) -> list[str]:
    return [
        path
        for path in outside_suites(sorted(snapshot.listing.files), config)
        if is_named_pipeline(path, config) or _may_be_bare_script(path, snapshot, config)
    ]


def outside_suites(paths: Sequence[str], config: Config) -> list[str]:
    """Drops the corpus, the oracle, the results and `.skewguard/`. `paths` are sorted."""
    taken = {suite.manifest for suite in config.suites}
    for suite in config.suites:
        for pattern in (*suite.files, *suite.oracle_files, *suite.results):
            taken.update(pattern.among(paths))
        for pattern in suite.paths:
            matched = pattern.among(paths, suite.exclude)
            taken.update(corpus_files.readable(matched, pattern))
    return [path for path in filterfalse(taken.__contains__, paths) if OWN_FOLDER not in f"/{path}"]


def is_named_pipeline(path: str, config: Config) -> bool:
    if reader_for(path) or any_match(config.pipelines.include, path):
        return not any_match(config.pipelines.exclude, path)
    return False


def _may_be_bare_script(path: str, snapshot: Snapshot, config: Config) -> bool:
    has_extension = "." in path.rpartition("/")[2]
    if has_extension or any_match(config.pipelines.exclude, path):
        return False
    return snapshot.may_be_script(path)
