"""Reads each results file into the table, by the reader of its harness, with its run manifest."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from types import ModuleType

from skewguard.base import hashing, progress
from skewguard.base.errors import CannotCheck
from skewguard.base.wording import json_text, some
from skewguard.config import Reading
from skewguard.formats import format_of
from skewguard.lockstep import labels
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo.disk import chunks
from skewguard.results import conditions, failures, files, harnesses, run_manifest, setting
from skewguard.results.files import ResultsFile
from skewguard.results.harnesses.reading import MODEL_FIELDS, BadResult, Ids
from skewguard.results.run_manifest import RunManifest
from skewguard.results.table import NOTHING_ASKED, Asked, Run

SAY_HOW_MANY = "set gate.attempts to the number that it makes"


def load(
    state: SuiteState,
    paths: Sequence[str],
    subject: str | None = None,
    asked: Asked = NOTHING_ASKED,
    store: files.Store | None = None,
) -> list[Run]:
    """Reads the files, but for those that were run with another subject than `subject`.

    One that cannot be read gives a run with an `error` and no results.
    """
    store, runs, earlier = store or files.store_of(state.snapshot), [], list[Run]()
    for path in paths:
        file, manifest = ResultsFile(store, path, state.cache, asked), _manifest(state, store, path)
        if manifest is None:
            runs.append(read(state, file))
            continue
        earlier += failures.taken_over(path, manifest, state.suite.reading.scorers)
        if subject and manifest.subject not in (None, subject):
            runs.append(Run(path))
        else:
            runs.append(read(state, file, broke_off=manifest.status != 0))
            verify(state, runs[-1], file, manifest)
        _attach(runs[-1], manifest)
    if trials := [run for run in runs if run.task == "harbor"]:
        from skewguard.results.harnesses import harbor

        harbor.number_trials(trials)
    _pass_over_copies(runs)
    _supersede_retried(runs)
    for run in earlier:
        _pass_over_grades(state, run)
        run.results = [result for result in run.results if result.grades]
    return runs + earlier


def read(state: SuiteState, file: ResultsFile, broke_off: bool = False) -> Run:
    """Reads one file, without its run manifest. If its harness `broke_off`, it may end anywhere."""
    progress.doing(f"reading {file.path}")
    try:
        run = _by_its_harness(state, file, state.suite.reading)
    except CannotCheck as error:
        run = _what_is_left(state, file, broke_off, error)
    _pass_over_grades(state, run)
    if file.path in state.corpus_paths:  # where an empty verdict is no result
        run.results = [result for result in run.results if result.outcome != "unscored"]
    models = (min(run.systems[field]) for field in MODEL_FIELDS if field in run.systems)
    run.model = next(models, run.model)
    conditions.complete(run, state.suite.reading)
    return run


def _pass_over_grades(state: SuiteState, run: Run) -> None:
    """Drops each scorer's grades on the scenarios that it does not apply to."""
    if not (scopes := _scopes(state)):
        return
    for result in run.results:
        id_, grades = result.scenario, result.grades
        if id_ not in state.corpus.pins:  # its fields are gone with it
            continue
        result.grade({name: grades[name] for name in grades if id_ in scopes.get(name, (id_,))})
        if not result.grades:
            result.cause = "no scorer in gate.scorers applies to it"
        elif result.outcome in ("pass", "fail"):
            result.cause = None


@cache
def _scopes(state: SuiteState) -> dict[str, set[str]]:
    scorers = state.suite.reading.scorers
    return {name: labels.selected(state, where) for name, where in scorers.items() if where}


def _what_is_left(state: SuiteState, file: ResultsFile, broke_off: bool, error: CannotCheck) -> Run:
    from skewguard.results import cut_off

    run = Run(file.path)
    if cut_off.is_empty(file):
        run.is_empty = not broke_off
    elif broke_off and (rest := cut_off.whole_rows(file)):
        try:
            run = _by_its_harness(state, rest, state.suite.reading)
        except CannotCheck as other:
            # Whole lines can be read once the config is mended. Part of a document never can.
            run.error = other if rest.data and file.format in cut_off.BY_LINES else None
        run.is_cut_off, run.unfinished = True, "its file is cut off"
    else:
        run.error = error
    return run


def check_readable(runs: Sequence[Run]) -> None:
    for run in runs:
        if run.error:
            raise run.error
    if runs and all(run.is_empty and run.is_unbound for run in runs):
        raise CannotCheck("is empty", runs[0].path, 1)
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
    ids = Ids(reading, state.suite.shape, state.corpus, file.asked.scenario)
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
                f"is of a run of the suite {manifest.suite!r}, not of {state.suite.name!r}; "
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


def _attach(run: Run, manifest: RunManifest) -> None:
    """Adds what the run manifest says to what the file does."""
    run.manifest, run.records_hashes = manifest, not run.is_unbound
    run.hashes["corpus"].add(hashing.normalised(manifest.corpus_hash))
    run.hashes["oracle"].add(hashing.normalised(manifest.oracle_hash))
    run.subjects.update(filter(None, [manifest.subject]))


def verify(state: SuiteState, run: Run, file: ResultsFile, manifest: RunManifest) -> None:
    """Holds a file against its run manifest: did its run finish, and is it as it was then?"""
    run.unfinished = run.unfinished or why_unfinished(state, run, file, manifest)
    if manifest.verdicts is not None and run.path in state.corpus_paths:
        from skewguard.results import write_back

        run.edited_rows = write_back.edited_rows(state, file, manifest.verdicts)
    else:
        run.is_edited = hashing.normalised(manifest.results_hash) != results_hash(file)
    now = side_hashes(run, file) if manifest.side_files else {}
    run.is_edited |= any(now.get(name, was) != was for name, was in manifest.side_files.items())


def why_unfinished(
    state: SuiteState, run: Run, file: ResultsFile, manifest: RunManifest
) -> str | None:
    if manifest.unfinished or not manifest.status:
        return manifest.unfinished
    exited = f"the harness exited with {manifest.status}"
    # The config may read the file better than it did when the run was bound.
    if not (manifest.shows_failure or shows_failure(state, file, run)):
        return f"{exited}, and nothing that it wrote shows why"
    if run.is_open_ended and run.numbers_attempts and not state.suite.requirements.attempts:
        return f"{exited}, perhaps between two attempts; {SAY_HOW_MANY}"
    return None


def side_hashes(run: Run, file: ResultsFile) -> dict[str, str]:
    beside = {name: file.beside(name) for name in map(posixpath.basename, run.side_files)}
    return {name: results_hash(side) for name, side in beside.items() if side}


def results_hash(file: ResultsFile) -> str:
    return hashing.results_hash(chunks(file.open()))


def shows_failure(state: SuiteState, file: ResultsFile, run: Run) -> bool:
    """Whether the file has a failure or an error anywhere, also where the config does not look."""

    def has_failure(run: Run) -> bool:
        return any(result.outcome in ("fail", "error", "failed-error") for result in run.results)

    if has_failure(run):
        return True
    every_row = state.suite.reading._replace(where={})
    every_scorer = every_row._replace(scorers={}, verdict=None)
    as_it_says = every_scorer._replace(
        pass_when=None, pass_values=(), fail_values=(), error_values=()
    )
    for reading in (every_row, every_scorer, as_it_says):
        with suppress(CannotCheck):
            if reading != state.suite.reading and has_failure(
                _by_its_harness(state, file, reading)
            ):
                return True
    return False


def _pass_over_copies(runs: Sequence[Run]) -> None:
    firsts: dict[tuple[str, str], Run] = {}
    for run in runs:
        if run.manifest and run.manifest.id and not run.is_edited:
            first = firsts.setdefault((run.manifest.id, run.manifest.results_hash), run)
            run.is_copy = first is not run


def _supersede_retried(runs: Sequence[Run]) -> None:
    """A log that another retried or merged counts as unfinished: only its failures stand."""
    latest = dict(sorted(run.retry for run in runs if run.retry and run.results))
    merged = tuple(f"{run.path[:-5]}.shards/" for run in runs if run.path.endswith(".eval"))
    for run in runs:
        is_retried = run.retry and run.retry[1] < latest.get(run.retry[0], "")
        if not run.unfinished and (is_retried or run.path.startswith(merged)):
            run.unfinished = "a later log supersedes it, and lacks some of its samples"
