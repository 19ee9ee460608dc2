"""Reads each results file into the table, by the reader of its harness, with its run manifest."""

from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from types import ModuleType

from skewguard.base import hashing, progress
from skewguard.base.errors import CannotCheck
from skewguard.base.wording import json_text, some
from skewguard.config import Reading
from skewguard.formats import format_of
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo.disk import chunks
from skewguard.results import files, harnesses, run_manifest, setting
from skewguard.results.files import ResultsFile
from skewguard.results.harnesses.reading import MODEL_FIELDS, BadResult, Ids
from skewguard.results.run_manifest import RunManifest
from skewguard.results.table import Run


def load(state: SuiteState, paths: Sequence[str]) -> list[Run]:
    """Reads the files. One that cannot be read gives a run with an `error` and no results."""
    store = files.store_of(state.snapshot)
    runs = []
    for path in paths:
        file = ResultsFile(store, path, state.cache)
        manifest = _manifest(state, store, path)
        runs.append(read(state, file))
        if manifest:
            _attach(state, runs[-1], file, manifest)
    _supersede_retried(runs)
    return runs


def read(state: SuiteState, file: ResultsFile) -> Run:
    """Reads one file, without its run manifest."""
    progress.doing(f"reading {file.path}")
    try:
        run = _by_its_harness(state, file, state.suite.reading)
    except CannotCheck as error:
        run = Run(file.path)
        run.error = error
    if file.path in state.corpus_paths:  # where an empty verdict is no result
        run.results = [result for result in run.results if result.outcome != "unscored"]
    models = (min(run.systems[field]) for field in MODEL_FIELDS if field in run.systems)
    run.model = next(models, run.model)
    return run


def check_readable(runs: Sequence[Run]) -> None:
    for run in runs:
        if run.error:
            raise run.error
    if runs and not any(run.results or not run.left_out for run in runs):
        raise CannotCheck("gate.where keeps none of the results", runs[0].path)
    for run in runs:
        for field, names in run.systems.items():
            if len(names) > 1:
                listed = some([name[:60] for name in sorted(names)])
                raise CannotCheck(
                    f"mixes results of more than one {field} ({listed}), which are never averaged; "
                    f"add to gate: where: {{{field}: {json_text(min(names)[:200])}}}",
                    run.path,
                )


def _by_its_harness(state: SuiteState, file: ResultsFile, reading: Reading) -> Run:
    ids = Ids(reading, state.suite.shape, state.corpus)
    try:
        run: Run = _harness_of(file, reading.format).read(file, reading, ids)
    except BadResult as error:
        raise error.at(file.path, gate=state.suite.gate) from None
    return run


def _harness_of(file: ResultsFile, configured: str | None) -> ModuleType:
    def module(name: str) -> ModuleType:
        return import_module(f"{harnesses.__name__}.{name}")

    for harness in harnesses.HARNESSES:
        if configured:
            is_it = harness.name == configured
        else:
            is_it = file.extension in harness.extensions or (
                format_of(file.path) in harness.formats and module(harness.module).recognises(file)
            )
        if is_it:
            return module(harness.module)
    raise CannotCheck("its extension does not tell its format; set gate.format", file.path)


def _manifest(state: SuiteState, store: files.Store, path: str) -> RunManifest | None:
    for name in filter(store.has, run_manifest.names(path)):
        manifest = run_manifest.read(store.read(name), name)
        if _is_of_another_suite(state, manifest):
            raise CannotCheck(
                f"binds results of the suite {manifest.suite!r}, not of {state.suite.name!r}; "
                "give each suite a results folder of its own",
                name,
            )
        return manifest
    return None


def _is_of_another_suite(state: SuiteState, manifest: RunManifest) -> bool:
    """A suite that was merely renamed keeps its results."""
    if manifest.suite in (None, state.suite.name):
        return False
    if (manifest.corpus_hash, manifest.oracle_hash) == (state.corpus.hash, state.oracle_hash):
        return False
    if any(suite.name == manifest.suite for suite in state.config.suites):
        return True
    return setting.keys_of(state).items().isdisjoint(manifest.keys.items())


def _attach(state: SuiteState, run: Run, file: ResultsFile, manifest: RunManifest) -> None:
    """Adds what the run manifest says to what the file does."""
    run.manifest, run.records_hashes = manifest, any(run.hashes.values())
    run.hashes["corpus"].add(hashing.normalised(manifest.corpus_hash))
    run.hashes["oracle"].add(hashing.normalised(manifest.oracle_hash))
    run.subjects.update(filter(None, [manifest.subject]))
    if manifest.why_unfinished and not run.unfinished:
        # The config may read the file better than it did when the run was bound.
        is_explained = not manifest.unfinished and shows_failure(state, file, run)
        run.unfinished = None if is_explained else manifest.why_unfinished
    if manifest.verdicts is not None and run.path in state.corpus_paths:
        from skewguard.results import write_back

        run.edited_rows = write_back.edited_rows(state, file, manifest.verdicts)
    else:
        run.is_edited = hashing.normalised(manifest.results_hash) != results_hash(file)


def results_hash(file: ResultsFile) -> str:
    return hashing.results_hash(chunks(file.open()))


def shows_failure(state: SuiteState, file: ResultsFile, run: Run) -> bool:
    """Whether the file has a failure or an error anywhere, also where the config does not look."""

    def has_failure(run: Run) -> bool:
        return any(result.outcome in ("fail", "error", "failed-error") for result in run.results)

    if has_failure(run):
        return True
    every_row = state.suite.reading._replace(where={})
    for reading in (every_row, every_row._replace(scorers=(), verdict=None)):
        with suppress(CannotCheck):
            if reading != state.suite.reading and has_failure(
                _by_its_harness(state, file, reading)
            ):
                return True
    return False


def _supersede_retried(runs: Sequence[Run]) -> None:
    """A log that another retried or merged counts as unfinished: only its failures stand."""
    latest = dict(sorted(run.retry for run in runs if run.retry and run.results))
    merged = tuple(f"{run.path[:-5]}.shards/" for run in runs if run.path.endswith(".eval"))
    for run in runs:
        is_retried = run.retry and run.retry[1] < latest.get(run.retry[0], "")
        if not run.unfinished and (is_retried or run.path.startswith(merged)):
            run.unfinished = "a later log supersedes it, and lacks some of its samples"
