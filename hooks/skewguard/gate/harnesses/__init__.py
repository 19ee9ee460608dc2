"""Results files to runs. Each reader in READERS has `read(file, rules) -> Run`."""

from collections.abc import Sequence
from importlib import import_module

from skewguard.base import progress
from skewguard.base.errors import CannotCheck
from skewguard.config import RUN_MANIFEST_SUFFIX, Gate, Suite
from skewguard.formats import format_of
from skewguard.gate import run_manifest
from skewguard.gate.harnesses.meanings import Rules
from skewguard.gate.results_files import ResultsFile, Store
from skewguard.gate.runs import Run
from skewguard.lockstep.corpus import Corpus

READERS = {
    "native": "native",
    "inspect": "inspect_log",
    "promptfoo": "promptfoo",
    "junit": "junit",
    "rows": "rows",
}


def load(store: Store, paths: Sequence[str], suite: Suite, gate: Gate, corpus: Corpus) -> list[Run]:
    runs = []
    rules = Rules(gate, suite.shape, corpus)
    for path in paths:
        progress.doing(f"reading {path}")
        file = ResultsFile(store, path)
        reader = import_module(f"{__name__}.{READERS[gate.format or _format_of(file)]}")
        rules.begin(path)
        run: Run = reader.read(file, rules)
        if not run.results and rules.dropped:
            continue
        run = rules.finish(run)
        if store.has(path + RUN_MANIFEST_SUFFIX):
            run = run_manifest.applied(run, file.open(), store.read(path + RUN_MANIFEST_SUFFIX))
        runs.append(run)
    if not runs:
        raise CannotCheck("gate.where keeps none of the results", paths[0])
    return runs


def _format_of(file: ResultsFile) -> str:
    if file.extension == ".eval":
        return "inspect"
    if file.extension == ".xml":
        return "junit"
    if format_of(file.path) is None:
        raise CannotCheck("its extension does not tell its format; set gate.format", file.path)
    if file.format in ("csv", "tsv"):
        return "rows"
    if file.format == "jsonl":
        first = next((row for _, row in file.lines()), None)
        return "promptfoo" if isinstance(first, dict) and "testCase" in first else "rows"
    value = file.document.value
    if not isinstance(value, dict):
        return "rows"
    if "eval" in value and "status" in value:
        return "inspect"
    results = value.get("results")
    return (
        "promptfoo"
        if isinstance(results, dict) and isinstance(results.get("results"), list)
        else "native"
    )
