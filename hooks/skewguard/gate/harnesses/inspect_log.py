"""Inspect logs, as JSON or as an `.eval` archive."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from skewguard.base import dotted
from skewguard.base.wording import brief
from skewguard.config import Gate
from skewguard.gate import chat, large_json
from skewguard.gate.bad_results import BadResult, check_scorers, mapping, mappings
from skewguard.gate.meanings import Ids, Verdicts
from skewguard.gate.results_files import ResultsFile
from skewguard.gate.run_builder import RunBuilder, declared_attempts
from skewguard.gate.runs import Echo, Outcome, Result, Retry, Run, errored, worst

Fields = dict[str, Any]

_GRADES: dict[str, Outcome] = {"c": "pass", "i": "fail"}
_OPENING = rb'\s*\{\s*("version":\s*\d+,\s*)?"status":\s*"\w+",\s*"eval":'
_TRANSCRIPT = {"events", "events_data", "messages", "attachments", "output", "store", "timelines"}


def recognises(file: ResultsFile) -> bool:
    if _is_large_log(file):
        return True
    top = file.document.value
    return isinstance(top, dict) and "eval" in top and "status" in top


def _is_large_log(file: ResultsFile) -> bool:
    return len(file.data) >= large_json.LARGE and bool(re.match(_OPENING, file.data))


def read(file: ResultsFile, gate: Gate, ids: Ids) -> Run:
    log = _log(file, gate)
    spec, samples = mapping(log.get("eval"), "'eval'"), mappings(log.get("samples"), "samples")
    run = RunBuilder(file.path, gate)
    run.record(spec.get("metadata"))
    run.record(log.get("metadata"))
    judge = _Judge(spec, samples, gate)
    systems = {"model": [spec.get("model")], "task": [spec.get("task")]}
    for sample in samples:
        if run.keeps(sample, systems):
            scenario = ids.find(sample, [gate.id or ("id",)])
            if scenario is None:
                raise ids.absent()
            run.results.append(judge.result(scenario, sample))
    return run.finish(
        attempts=declared_attempts(dotted.get(spec, "config.epochs")) or 1,
        unfinished=_unfinished(log),
        retry=_retry(spec),
    )


class _Judge:
    def __init__(self, spec: Fields, samples: Sequence[Fields], gate: Gate) -> None:
        grades = list(map(_grades, samples))
        check_scorers(gate.scorers, {name for own in grades for name in _dotted_names(own)})
        self._gate = gate
        self._scorers = gate.scorers or _scorers(spec, grades)
        self._verdicts = Verdicts(gate, _GRADES)
        self._model = _short_name(spec.get("model"))

    def result(self, scenario: str, sample: Fields) -> Result:
        result = Result(scenario, str(sample.get("epoch", 1)), "error", echo=_echo(sample))
        if self._fell_back(sample):
            return result._replace(outcome="foreign", cause="another model answered in its place")
        if sample.get("error") or self._was_cut_off(sample):
            with suppress(BadResult):  # its grade need not mean anything
                return result._replace(outcome=errored(self._graded(sample)))
            return result
        outcome = self._graded(sample)
        if outcome == "unscored":
            return result._replace(outcome=outcome, cause="a grade is missing or NaN")
        return result._replace(outcome=outcome)

    def _graded(self, sample: Fields) -> Outcome:
        if self._gate.verdict:
            return _outcome(dotted.get(sample, self._gate.verdict), self._verdicts)
        grades = _grades(sample)
        return _outcome([dotted.get(grades, name) for name in self._scorers], self._verdicts)

    def _was_cut_off(self, sample: Fields) -> bool:
        limit = sample.get("limit")  # a summary has only its type
        kind = limit.get("type") if isinstance(limit, dict) else limit
        return bool(kind) and kind not in self._gate.allow_limits

    def _fell_back(self, sample: Fields) -> bool:
        """A grader's fallback is no answer for the model under test."""
        fallbacks = mappings(sample.get("model_fallbacks"), "model_fallbacks")
        return any(_short_name(fallback.get("model")) == self._model for fallback in fallbacks)


def _short_name(model: Any) -> str:
    """A provider reports its model without the provider's own prefix."""
    return str(model).rpartition("/")[2]


def _retry(spec: Fields) -> Retry | None:
    if not spec.get("task_id"):
        return None
    return Retry(str(spec["task_id"]), str(spec.get("created")))


def _echo(sample: Fields) -> Echo:
    metadata = sample.get("metadata")
    pin = metadata.get("scenario_hash") if isinstance(metadata, dict) else None
    return Echo(list(chat.texts("input", sample.get("input"))), sample.get("target"), pin)


def _dotted_names(grades: Fields) -> Iterator[str]:
    for name, value in grades.items():
        yield name
        if isinstance(value, dict):
            yield from (f"{name}.{part}" for part in value)


def _without_transcripts(file: ResultsFile, gate: Gate) -> Fields:
    """They are most of a log, and count only where the config points into them."""
    fields = [*gate.id, *gate.where, gate.verdict or ""]
    unread = _TRANSCRIPT - {field.partition(".")[0] for field in fields}

    def thin(sample: Any) -> Any:
        if not isinstance(sample, dict):
            return sample
        return {key: value for key, value in sample.items() if key not in unread}

    return large_json.read_thinned(file.data, file.path, "samples", thin)


def _log(file: ResultsFile, gate: Gate) -> Fields:
    if file.extension != ".eval":
        if _is_large_log(file):
            return _without_transcripts(file, gate)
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


def _outcome(value: Any, verdicts: Verdicts) -> Outcome:
    """A list or a mapping passes only if all of it does."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return worst(_outcome(part, verdicts) for part in value)
    return verdicts.outcome(value)


def _unfinished(log: Fields) -> str | None:
    if log.get("invalidated"):
        return "its samples were invalidated"
    status = log.get("status", "started")
    if status != "success":
        return f"its status is {brief(status)}"
    return None
