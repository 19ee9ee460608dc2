"""Marks each result once: it counts, or it is stale, and why.

A file is bound by the two hashes, in itself or in a run manifest of version 1; or by a setting and
a key for each scenario; or, where it is the corpus too, also by a hash of each row. Nothing after
this module tells those apart.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping

from skewguard.base import hashing
from skewguard.base.findings import Finding
from skewguard.base.wording import short_hash, some
from skewguard.lockstep.suite_state import SuiteState
from skewguard.results import failures, run_manifest, setting
from skewguard.results.run_manifest import RunManifest
from skewguard.results.table import FAILED, Run

REMOVED = "its scenario is gone"


def mark(run: Run, state: SuiteState, *, any_setting: bool = False) -> None:
    """Marks a file's results. A baseline is of another system, so it may have `any_setting`."""
    other_hashes = list(_other_hashes(run, state))
    run.has_todays_hashes = not other_hashes
    run.faults = list(_faults(run, state, other_hashes, any_setting))
    if run.faults:
        return  # its results stay, so that one cause gives one finding
    recorded = run.manifest.setting if run.manifest else None
    if recorded is None or (state.suite.subject_files is None and not any_setting):
        run.void = "; ".join(other_hashes) or None
    if (
        recorded is not None
        and not any_setting
        and (changes := [*setting.changes(recorded, state)])
    ):
        run.void = f"{some(changes)} since the run"
    if run.void:
        for result in run.results:
            result.stale = run.void if result.scenario in state.corpus.pins else REMOVED
    elif run.manifest and recorded is not None:
        _mark_by_keys(run, run.manifest.keys, setting.keys_of(state))
        if not run.has_todays_hashes or run.is_earlier:
            _keep_noted_failures(run, run.manifest, state)


def _keep_noted_failures(run: Run, manifest: RunManifest, state: SuiteState) -> None:
    failed = [
        result
        for result in run.results
        if result.stale not in (None, REMOVED) and result.outcome in FAILED
        if result.scenario not in run.edited_rows
    ]
    if failed and state.suite.subject_files is not None:
        run.noted = failures.only_noted(state, manifest, {result.scenario for result in failed})
        for result in failed:
            if result.scenario in run.noted:
                result.stale = None


def _mark_by_keys(run: Run, recorded: Mapping[str, str], today: Mapping[str, str]) -> None:
    for result in run.results:
        was, now = recorded.get(result.scenario), today.get(result.scenario)
        if result.scenario in run.edited_rows:
            result.stale = "its verdict was edited"
        # A result has no key if the config did not yet tell it apart when the run was bound.
        elif was != now and not (was is None and run.has_todays_hashes):
            result.stale = _key_change(was, now)


def _key_change(was: str | None, now: str | None) -> str:
    if now is None:
        return REMOVED
    if was is None:
        return "the run recorded no hash for it, and the corpus or the oracle changed"
    if was[: setting.HALF] != now[: setting.HALF]:
        return "the scenario changed"
    return "its entry in the manifest changed"


def _other_hashes(run: Run, state: SuiteState) -> Iterator[str]:
    today = {"corpus": state.corpus.hash, "oracle": state.oracle_hash}
    for name, recorded in run.hashes.items():
        if others := sorted(recorded - {today[name]}):
            was, now = some([short_hash(text) for text in others]), short_hash(today[name])
            yield f"the run used {name} {was}; the {name} is now {now}"


def _faults(
    run: Run, state: SuiteState, other_hashes: list[str], any_setting: bool
) -> Iterator[Finding]:
    if absent := [f"{name} hash" for name, hashes in run.hashes.items() if not hashes]:
        problem = f"the results record no {' and no '.join(absent)}"
        if run.is_unbound:
            short, usual = run_manifest.names(posixpath.basename(run.path))
            is_log = run.retry or run.path.endswith(".eval")
            problem += f", and their run manifest {short if is_log else usual} is not beside them"
        yield run.finding("unbound-results", problem)
    if run.is_edited:
        yield run.finding("stale-results", "the results changed after their run was recorded")
    has_setting = run.manifest is not None and run.manifest.setting is not None
    if not _is_one_run(run, state, has_setting):
        yield from (run.finding("stale-results", problem) for problem in other_hashes)
    has_hashes_alone = not (has_setting or absent or other_hashes)
    if has_hashes_alone and not any_setting and (files := _unhashed(state)):
        problem = f"the results record only the two hashes, which do not cover {files}"
        yield run.finding("unbound-results", problem)


def _is_one_run(run: Run, state: SuiteState, has_setting: bool) -> bool:
    """Whether it is plainly one run of this suite, which may then be merely out of date."""
    for hashes in run.hashes.values():
        if len(hashes) != 1 or not re.fullmatch(r"(blake3|sha256):[0-9a-f]{64}", min(hashes)):
            return False
    if run.manifest:
        return bool(run.results) or has_setting
    return any(result.scenario in state.corpus.pins for result in run.results)


def _unhashed(state: SuiteState) -> str | None:
    """Names the configured files that the two hashes do not cover."""
    suite = state.suite
    if suite.subject_files:
        return "subject.files"
    if state.manifest.algorithm == hashing.SHA256 and suite.pinned:
        return f"{suite.key_of(suite.pinned[0])} under SHA-256"
    return None
