"""Results files to runs, each by the reader of its harness."""

from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from skewguard.base import progress
from skewguard.base.errors import CannotCheck
from skewguard.config import RUN_MANIFEST_SUFFIX, Gate, Suite
from skewguard.formats import format_of
from skewguard.gate import harnesses, run_manifest
from skewguard.gate.bad_results import placed
from skewguard.gate.harnesses import HARNESSES, Harness
from skewguard.gate.meanings import Ids
from skewguard.gate.results_files import ResultsFile, Store
from skewguard.gate.runs import Run
from skewguard.lockstep.corpus import Corpus


def load(store: Store, paths: Sequence[str], suite: Suite, gate: Gate, corpus: Corpus) -> list[Run]:
    runs, ids = [], Ids(gate, suite.shape, corpus)
    for path in paths:
        progress.doing(f"reading {path}")
        file = ResultsFile(store, path)
        with placed(path):
            run: Run = _module(_harness_of(file, gate)).read(file, gate, ids)
        if run.left_out and not run.results:
            continue
        if store.has(path + RUN_MANIFEST_SUFFIX):
            run = run_manifest.applied(run, file.open(), store.read(path + RUN_MANIFEST_SUFFIX))
        runs.append(run)
    if not runs:
        raise CannotCheck("gate.where keeps none of the results", paths[0])
    return runs


def _harness_of(file: ResultsFile, gate: Gate) -> Harness:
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
