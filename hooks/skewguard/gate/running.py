"""Runs a harness, and binds the results that it writes to the corpus and the oracle."""

import os
from collections.abc import Sequence

from skewguard.base.errors import CannotCheck
from skewguard.base.findings import Finding
from skewguard.base.patterns import Pattern
from skewguard.base.report import FINDINGS, Report
from skewguard.base.wording import some
from skewguard.config import RUN_MANIFEST_SUFFIX
from skewguard.config.context import Context
from skewguard.gate import launching, results_files, run_manifest
from skewguard.lockstep import checking
from skewguard.lockstep.suite_state import SuiteState, one_suite, worktree_states
from skewguard.repo.disk import write_file


def run(
    context: Context, command: Sequence[str], results: Sequence[Pattern], subject: str | None
) -> Report:
    state = _state(context)
    patterns = results or state.suite.results
    if not patterns:
        raise CannotCheck("pass --results, or set gate.results", state.config.path)
    if skew := checking.skew_findings(context, state):
        summary = "The corpus and its oracle are out of lockstep, so the harness was not started."
        return Report(summary, FINDINGS, skew, advice=checking.skew_advice(context, state, skew))

    before = _stamps(context, patterns)
    hashes = {
        "SKEWGUARD_CORPUS_HASH": state.corpus.hash,
        "SKEWGUARD_ORACLE_HASH": state.oracle_hash,
    }
    ending = launching.launch(command, context.folder, hashes)
    if ending.was_killed:
        return Report("The harness was killed, so nothing was bound.", ending.status)
    if moved := _moved(state, _state(context)):
        return Report("Nothing was bound.", FINDINGS, [moved])
    after = _stamps(context, patterns)
    written = [path for path in after if after[path] != before.get(path)]
    if not written:
        problem = f"the harness exited with {ending.status} and wrote no results here"
        raise CannotCheck(problem, patterns[0].path)
    _bind(context, state, written, subject)
    summary = f"Bound {some(written)} to this corpus and oracle."
    return Report(summary, ending.status, data={"bound": written})


def _state(context: Context) -> SuiteState:
    states = worktree_states(context)
    return one_suite([state for state in states if state.suite.gate] or states)


def _moved(before: SuiteState, after: SuiteState) -> Finding | None:
    if after.oracle_hash != before.oracle_hash:
        what = "oracle"
    elif (after.corpus.hash, after.corpus.files) != (before.corpus.hash, before.corpus.files):
        what = "corpus"
    else:
        return None
    message, suite = f"the {what} changed while the harness ran", before.suite
    return Finding("stale-results", message, suite.manifest, 1, "skewguard check", suite.name)


def _stamps(context: Context, patterns: Sequence[Pattern]) -> dict[str, tuple[int, ...]]:
    """These tell a rewrite with the same bytes from no write, which content cannot."""
    paths = results_files.all_matching(results_files.Disk(context.repo), patterns)
    stats = {path: os.stat(context.repo.on_disk(path)) for path in paths}
    return {path: (stat.st_mtime_ns, stat.st_ino, stat.st_size) for path, stat in stats.items()}


def _bind(context: Context, state: SuiteState, paths: Sequence[str], subject: str | None) -> None:
    disk = results_files.Disk(context.repo)
    for path in paths:
        binding = run_manifest.render(
            disk.open(path), state.suite.name, subject, state.corpus.hash, state.oracle_hash
        )
        beside = path + RUN_MANIFEST_SUFFIX
        write_file(context.repo.on_disk(beside), beside, binding)
