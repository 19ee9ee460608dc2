"""`policy-loosened`: the rules of `policy.py`, applied to the two sides of a change."""

from collections.abc import Iterator

from skewguard.base.findings import Finding
from skewguard.config import PRE_COMMIT_CONFIG
from skewguard.review import policy
from skewguard.review.version import Version
from skewguard.routes import pre_commit_config


def findings(old: Version, new: Version) -> Iterator[Finding]:
    if not old.is_adopted:
        return
    if not new.is_adopted:
        yield _finding("the config is deleted", old.config.path)
        return
    for message in policy.config_loosened(old.config, new.config):
        yield _finding(message, old.config.path)
    for name in new.states:
        if name in old.states:
            yield from _of_suite(old, new, name)
    yield from _of_wiring(old, new)


def _of_suite(old: Version, new: Version, name: str) -> Iterator[Finding]:
    before, after = old.states[name].suite, new.states[name].suite
    for message in policy.suite_loosened(before, after, new.snapshot.paths):
        yield _finding(message, old.config.path, name)
    for id_ in policy.no_longer_required(
        old.states[name].manifest.entries, new.states[name].manifest.entries
    ):
        finding = _finding(f"{id_} is no longer required", after.manifest, name)
        yield finding._replace(scenario=id_, detail="is no longer required")


def _of_wiring(old: Version, new: Version) -> Iterator[Finding]:
    for path, message in policy.jobs_unguarded(old.steps, new.steps):
        yield _finding(message, path)
    had, has = (pre_commit_config.load(version.snapshot).hooks for version in (old, new))
    for message in policy.hooks_loosened(had, has, new.config.path):
        yield _finding(message, PRE_COMMIT_CONFIG)
    for path in old.guarded_paths:
        if old.owners.of(path) and not new.owners.of(path):
            yield _finding(f"{path} no longer has a code owner", old.owners.path)


def _finding(message: str, path: str, suite: str | None = None) -> Finding:
    return Finding("policy-loosened", message, path, 1, suite=suite)
