"""Inspect logs, as JSON or as an `.eval` archive."""

from collections.abc import Sequence
from typing import Any

from skewguard.base import dotted
from skewguard.base.wording import brief
from skewguard.config import Gate
from skewguard.gate.bad_results import mapping, mappings
from skewguard.gate.meanings import Ids, Verdicts
from skewguard.gate.results_files import ResultsFile
from skewguard.gate.run_builder import RunBuilder
from skewguard.gate.runs import Outcome, Result, Run, worst

Fields = dict[str, Any]

_GRADES: dict[str, Outcome] = {"c": "pass", "i": "fail"}


def recognises(file: ResultsFile) -> bool:
    top = file.document.value
    return isinstance(top, dict) and "eval" in top and "status" in top


def read(file: ResultsFile, gate: Gate, ids: Ids) -> Run:
    log = _log(file)
    spec, samples = mapping(log.get("eval"), "'eval'"), mappings(log.get("samples"), "samples")
    run, verdicts = RunBuilder(file.path, gate), Verdicts(gate, _GRADES)
    run.record(spec.get("metadata"))
    run.record(log.get("metadata"))
    grades = list(map(_grades, samples))
    scorers = gate.scorers or _scorers(spec, grades)
    systems = {"model": [spec.get("model")], "task": [spec.get("task")]}
    for sample, own in zip(samples, grades, strict=True):
        if not run.keeps(sample, systems):
            continue
        scenario = ids.find(sample, [gate.id or ("id",)])
        if scenario is None:
            raise ids.absent()
        if sample.get("error"):
            outcome: Outcome = "error"
        else:
            outcome = _outcome(_counted(sample, own, scorers, gate), verdicts)
        run.results.append(Result(scenario, str(sample.get("epoch", 1)), outcome))
    return run.finish(attempts=dotted.get(spec, "config.epochs"), aborted=_aborted(log))


def _log(file: ResultsFile) -> Fields:
    if file.extension != ".eval":
        return mapping(file.document.value, "an Inspect log")
    from skewguard.gate import eval_archive

    with file.open() as stream:
        return eval_archive.read(stream, file.path)


def _grades(sample: Fields) -> Fields:
    """By scorer."""
    scores = mapping(sample.get("scores") or {}, "a sample's scores")
    return {name: mapping(score, "a score").get("value") for name, score in scores.items()}


def _scorers(spec: Fields, grades: Sequence[Fields]) -> list[str]:
    """A scorer that judged any sample, or was meant to, must have judged every one."""
    scorers = list(dict.fromkeys(name for own in grades for name in own))
    seen = set(scorers)
    for declared in mappings(spec.get("scorers"), "scorers"):
        name = str(declared.get("name"))
        if seen.isdisjoint([name, name.rpartition("/")[2]]):
            scorers.append(name)
    return scorers


def _counted(sample: Fields, grades: Fields, scorers: Sequence[str], gate: Gate) -> list[Any]:
    if gate.verdict:
        return [dotted.get(sample, gate.verdict)]
    return [dotted.get(grades, name) for name in scorers]


def _outcome(value: Any, verdicts: Verdicts) -> Outcome:
    """A list or a mapping passes only if all of it does."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return worst(_outcome(part, verdicts) for part in value)
    return verdicts.outcome(value)


def _aborted(log: Fields) -> str | None:
    if log.get("invalidated"):
        return "its samples were invalidated"
    status = log.get("status", "started")
    if status != "success":
        return f"its status is {brief(status)}"
    return None
