"""Gaps in what the hooks can read and the hashes cover: submodules, LFS and SHA-256."""

from collections.abc import Iterator

from skewguard.base import hashing
from skewguard.base.findings import Finding
from skewguard.base.patterns import exactly
from skewguard.base.report import Advice
from skewguard.base.wording import shell_word, some
from skewguard.lockstep import corpus_files
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo.git import SUBMODULE
from skewguard.results import files
from skewguard.review.gaps import edit, gap
from skewguard.routes.framework_hook import INTEGRITY
from skewguard.routes.pre_commit_config import PreCommitConfig


def find(state: SuiteState, framework: PreCommitConfig) -> Iterator[Finding]:
    if framework.hooks and not framework.submodules_in_ci:
        fix = edit(framework.path, "add `ci: {submodules: true}`")
        for path in _submodules(state):
            yield gap("pre-commit.ci does not fetch this submodule", path, fix, None)
    in_lfs = list(_in_lfs(state, framework))
    yield from in_lfs or _unhashed_files(state)  # a pointer cannot be parsed


def notes(state: SuiteState) -> list[Advice]:
    paths = corpus_files.unhashed(state.snapshot, state.suite, state.config)
    if not paths:
        return []
    cure = "List what scenarios depend on in corpus.files, and the rest in corpus.exclude."
    return [Advice(f"In the folders of {state.suite.name}, and in no hash: {some(paths)}. {cure}")]


def _submodules(state: SuiteState) -> Iterator[str]:
    suite, snapshot = state.suite, state.snapshot
    patterns = [*suite.paths, *suite.files, *suite.oracle_files, exactly(suite.manifest)]
    patterns += snapshot.link_targets(patterns)
    for link, (mode, _) in snapshot.listing.links.items():
        if mode == SUBMODULE and any(pattern.may_reach(link) for pattern in patterns):
            yield link


def _in_lfs(state: SuiteState, framework: PreCommitConfig) -> Iterator[Finding]:
    suite, snapshot = state.suite, state.snapshot
    parsed = [suite.manifest]
    if framework.has_ci:  # elsewhere a corpus is read from the local store
        parsed += corpus_files.scenario_paths(snapshot, suite, state.config)
    if framework.judging(INTEGRITY):
        parsed += files.all_matching(snapshot, suite.results)
    own = [path for path in parsed if path in snapshot.listing.files]
    for path, git_filter in snapshot.repo.attribute("filter", own).items():
        if git_filter == "lfs":
            line = shell_word(f"/{path} !filter !diff !merge")
            fix = f"echo {line} >> .gitattributes && git add --renormalize {shell_word(path)}"
            yield gap("is in Git LFS, so a hook on pre-commit.ci sees only its pointer", path, fix)


def _unhashed_files(state: SuiteState) -> Iterator[Finding]:
    suite, manifest = state.suite, state.manifest
    if manifest.algorithm != hashing.SHA256:
        return
    if suite.oracle_files or (state.corpus.files and "files" not in manifest.fields):
        fix = edit(suite.manifest, "remove corpus_hash, then run `skewguard sync --all`")
        yield gap("a SHA-256 hash covers no corpus.files or oracle.files", suite.manifest, fix)
