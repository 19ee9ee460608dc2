"""Results files to runs, each by the reader of its harness and with its binding."""

from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from types import ModuleType

from skewguard.base import hashing, progress
from skewguard.base.errors import CannotCheck
from skewguard.base.wording import json_text, some
from skewguard.config import Gate
from skewguard.formats import format_of
from skewguard.gate import harnesses, run_manifest, today, written_back
from skewguard.gate.bad_results import placed
from skewguard.gate.binding import Binding
from skewguard.gate.harnesses import HARNESSES, Harness
from skewguard.gate.meanings import Ids
from skewguard.gate.needs import Unmet
from skewguard.gate.results_files import ResultsFile, Store
from skewguard.gate.runs import Run
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo.disk import chunks


class Loader:
    def __init__(self, store: Store, state: SuiteState) -> None:
        self._store = store
        self._state = state
        self.gate = state.suite.gate or Gate()

    def load(self, paths: Sequence[str]) -> list[Run]:
        runs = [self.run(path, self.binding(path)) for path in paths]
        kept = [run for run in runs if run.results or not run.left_out]
        if runs and not kept:
            raise CannotCheck("gate.where keeps none of the results", paths[0])
        for run in kept:
            _check_one_system(run)
        return _with_retries_superseded(kept)

    def binding(self, path: str) -> Binding | None:
        for name in filter(self._store.has, run_manifest.names(path)):
            binding = run_manifest.read(self._store.read(name), name)
            if self._is_foreign(binding):
                raise CannotCheck(
                    f"binds results of the suite {binding.suite!r}, not of "
                    f"{self._state.suite.name!r}; give each suite a results folder of its own",
                    name,
                )
            return binding
        return None

    def _is_foreign(self, binding: Binding) -> bool:
        """A suite that was merely renamed keeps its results."""
        state = self._state
        if binding.suite in (None, state.suite.name):
            return False
        if binding.corpus_hash == state.corpus.hash and binding.oracle_hash == state.oracle_hash:
            return False
        if any(suite.name == binding.suite for suite in state.config.suites):
            return True
        return today.keys_of(state).items().isdisjoint(binding.keys.items())

    def run(self, path: str, binding: Binding | None = None) -> Run:
        progress.doing(f"reading {path}")
        file = ResultsFile(self._store, path)
        run = self._read(file, self.gate)
        if path in self._state.corpus_paths:  # where an empty verdict is no result
            run = run._replace(results=[r for r in run.results if r.outcome != "unscored"])
        if binding:
            return self._bound(run, file, binding)
        return run

    def _read(self, file: ResultsFile, gate: Gate) -> Run:
        ids = Ids(gate, self._state.suite.shape, self._state.corpus)
        try:
            with placed(file.path):
                run: Run = _module(harness_of(file, gate)).read(file, gate, ids)
        except Unmet as unmet:
            raise unmet.at(file.path, gate, self._state.config.folder) from None
        return run

    def _bound(self, run: Run, file: ResultsFile, binding: Binding) -> Run:
        run = run._replace(
            binding=binding, unfinished=run.unfinished or self._unfinished(run, binding)
        )
        if binding.subject:
            run = run._replace(subjects=run.subjects | {binding.subject})
        if binding.verdicts is None or file.path not in self._state.corpus_paths:
            actual = hashing.results_hash(chunks(file.open()))
            return run._replace(edited=hashing.normalised(binding.results_hash) != actual)
        hashes = written_back.verdict_hashes(file.data, file.path, self._state.suite.shape)
        edited = {id_ for id_, hash_ in hashes.items() if binding.verdicts.get(id_) != hash_}
        return run._replace(edited_rows=frozenset(edited))

    def _unfinished(self, run: Run, binding: Binding) -> str | None:
        ending = binding.ending
        if ending is None:
            return None
        if ending.status and not ending.shows_failure:  # the config may read it better by now
            ending = ending._replace(shows_failure=self.shows_failure(run))
        return ending.why_unfinished

    def shows_failure(self, run: Run) -> bool:
        """A failure or an error anywhere in its file, also where the config does not look."""
        if _has_failure(run):
            return True
        every_row = self.gate._replace(where={})
        for gate in (every_row, every_row._replace(scorers=(), verdict=None)):
            with suppress(CannotCheck):
                if gate != self.gate and _has_failure(
                    self._read(ResultsFile(self._store, run.path), gate)
                ):
                    return True
        return False


def _has_failure(run: Run) -> bool:
    return any(result.outcome in ("fail", "error", "failed-error") for result in run.results)


def _check_one_system(run: Run) -> None:
    for field, names in run.systems.items():
        if len(names) > 1:
            raise CannotCheck(
                f"mixes results of more than one {field} ({some([name[:60] for name in names])}), "
                "which are never averaged; add to gate: "
                f"where: {{{field}: {json_text(names[0][:200])}}}",
                run.path,
            )


def _with_retries_superseded(runs: list[Run]) -> list[Run]:
    """A log that another retried or merged counts as unfinished: only its failures stand."""
    latest = {retry.task: retry for retry in sorted(run.retry for run in runs if run.retry)}
    merged = tuple(f"{run.path[:-5]}.shards/" for run in runs if run.path.endswith(".eval"))

    def settled(run: Run) -> Run:
        is_retried = run.retry and run.retry != latest[run.retry.task]
        if not run.unfinished and (is_retried or run.path.startswith(merged)):
            return run._replace(
                unfinished="a later log supersedes it, and lacks some of its samples"
            )
        return run

    return list(map(settled, runs))


def harness_of(file: ResultsFile, gate: Gate) -> Harness:
    for harness in HARNESSES:
        if gate.format:
            if harness.name == gate.format:
                return harness
        elif file.extension in harness.extensions or _has_shape_of(harness, file):
            return harness
    raise CannotCheck("its extension does not tell its format; set gate.format", file.path)


def _has_shape_of(harness: Harness, file: ResultsFile) -> bool:
    return format_of(file.path) in harness.formats and _module(harness).recognises(file)


def _module(harness: Harness) -> ModuleType:
    return import_module(f"{harnesses.__name__}.{harness.module}")
