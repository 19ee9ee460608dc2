"""What results must be of, read from a suite's snapshot."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from skewguard.base import hashing
from skewguard.base.patterns import join
from skewguard.config import OWN_FOLDER
from skewguard.gate import echo, keys, setting
from skewguard.gate.binding import Setting
from skewguard.gate.currency import Today
from skewguard.gate.runs import Run
from skewguard.lockstep import corpus_files
from skewguard.lockstep.manifest import expectation
from skewguard.lockstep.suite_state import SuiteState

_CACHES = re.compile(
    r"(^|/)(__pycache__/|\.\w+_cache/|\.DS_Store$)"
)  # even where git would add them


def read(state: SuiteState, runs: Sequence[Run] = ()) -> Today:
    """`runs` are those that will be compared with it."""
    bindings = [run.binding for run in runs if run.binding]
    settings = [binding.setting for binding in bindings if binding.setting is not None]
    today = setting_of(state)
    return Today(
        state.corpus,
        state.oracle_hash,
        keys=keys_of(state) if settings else {},
        setting=today,
        other_pins=_other_pins(state, settings, today),
        carries_over=state.suite.subject_files is not None,
        unhashed=_unhashed(state),
    )


def keys_of(state: SuiteState) -> dict[str, str]:
    return keys.of(state.corpus.pins, state.oracle_fields["expectations"])


def setting_of(state: SuiteState) -> Setting:
    return {
        setting.CORPUS_FILES: setting.folded(state.corpus.files),
        setting.ORACLE_FILES: setting.folded(state.oracle_files),
        setting.MANIFEST: setting.of_manifest(state.oracle_fields),
        setting.SUBJECT_FILES: setting.folded(state.pins_of(subject_paths(state), "subject")),
    }


def subject_paths(state: SuiteState) -> list[str]:
    suite = state.suite
    paths = corpus_files.pinned_paths(
        state.snapshot, suite.subject_files or (), suite, state.config
    )
    return can_be_subject(state, (path for path in paths if not _CACHES.search(path)))


def can_be_subject(state: SuiteState, paths: Iterable[str]) -> list[str]:
    """Not the corpus, a manifest or results, or each edit would void every result."""
    suites = state.config.suites
    manifests = {suite.manifest for suite in suites}
    return [
        path
        for path in paths
        if path not in state.corpus_paths and path not in manifests
        if OWN_FOLDER not in f"/{path}" and not any(suite.holds_results(path) for suite in suites)
    ]


def _other_pins(state: SuiteState, recorded: Sequence[Setting], today: Setting) -> dict[str, str]:
    groups = (setting.SUBJECT_FILES, setting.UNTRACKED)
    names = {name for one in recorded for group in groups for name in one.get(group, ())}
    paths = [
        join(state.config.folder, name) for name in names - today[setting.SUBJECT_FILES].keys()
    ]
    return state.pins_of(sorted(filter(state.snapshot.has, paths)), "named")


def _unhashed(state: SuiteState) -> str | None:
    suite = state.suite
    if suite.subject_files:
        return "subject.files"
    if state.manifest.algorithm == hashing.SHA256 and suite.pinned:
        return f"{suite.key_of(suite.pinned[0])} under SHA-256"
    return None


def originals(state: SuiteState) -> echo.Originals:
    shape, entries = state.suite.shape, state.manifest.entries

    @cache
    def texts() -> echo.Texts:
        return {id_: echo.texts_in(record) for id_, record in state.records()}

    labels = {shape.severity or "", shape.expected or ""}
    if not shape.id_hash:  # there the id is the prompt
        labels.update(shape.id)
    return echo.Originals(
        state.corpus.pins, lambda id_: expectation(entries.get(id_, {})), texts, labels
    )
