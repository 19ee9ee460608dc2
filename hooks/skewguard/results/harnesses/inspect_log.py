"""Inspect logs, as JSON or as an `.eval` archive."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from skewguard.base import dotted
from skewguard.base.wording import brief
from skewguard.config import Reading
from skewguard.formats import large_json
from skewguard.results.files import ResultsFile
from skewguard.results.harnesses.reading import (
    BadResult,
    Fields,
    Ids,
    Verdicts,
    check_scorers,
    declared_attempts,
    keeps,
    mapping,
    mappings,
    record,
    texts,
)
from skewguard.results.run_manifest import INSPECT_JSON
from skewguard.results.table import WHOLE, Echo, Grades, Outcome, Run, errored, worst

_GRADES: dict[str, Outcome] = {"c": "pass", "i": "fail"}
_TRANSCRIPT = {"events", "events_data", "messages", "attachments", "output", "store", "timelines"}


def recognises(file: ResultsFile) -> bool:
    if _is_large_log(file):
        return True
    top = file.document.value
    return isinstance(top, dict) and "eval" in top and "status" in top


def _is_large_log(file: ResultsFile) -> bool:
    return len(file.data) >= large_json.LARGE and bool(re.match(INSPECT_JSON, file.data))


def read(file: ResultsFile, reading: Reading, ids: Ids) -> Run:
    log = _log(file, reading)
    spec, samples = mapping(log.get("eval"), "'eval'"), mappings(log.get("samples"), "samples")
    run = Run(file.path)
    record(run, spec.get("metadata"))
    record(run, log.get("metadata"))
    judge = _Judge(spec, samples, reading)
    systems = {"model": [spec.get("model")], "task": [spec.get("task")]}
    for sample in samples:
        if keeps(run, reading, sample, systems):
            scenario = ids.find(sample, [reading.id or ("id",)])
            if scenario is None:
                raise ids.absent()
            grades, cause = judge.graded(sample)
            result = run.add(scenario, str(sample.get("epoch", 1)), grades)
            result.echo, result.cause = _echo(sample), cause
    run.attempts = declared_attempts(dotted.get(spec, "config.epochs")) or 1
    run.unfinished = _unfinished(log)
    if spec.get("task_id"):
        run.retry = str(spec["task_id"]), str(spec.get("created"))
    return run


class _Judge:
    def __init__(self, spec: Fields, samples: Sequence[Fields], reading: Reading) -> None:
        grades = list(map(_grades, samples))
        check_scorers(reading.scorers, {name for own in grades for name in _dotted_names(own)})
        self._reading = reading
        self._scorers = reading.scorers or _scorers(spec, grades)
        self._verdicts = Verdicts(reading, _GRADES)
        self._model = _short_name(spec.get("model"))

    def graded(self, sample: Fields) -> tuple[Grades, str | None]:
        """The grades, and why one is no verdict."""
        if self._fell_back(sample):
            return {WHOLE: "foreign"}, "another model answered in its place"
        if sample.get("error") or self._was_cut_off(sample):
            with suppress(BadResult):  # its grades need not mean anything
                return errored(self._by_scorer(sample)), None
            return errored({}), None
        grades = self._by_scorer(sample)
        return grades, "a grade is missing or NaN" if worst(grades.values()) == "unscored" else None

    def _by_scorer(self, sample: Fields) -> Grades:
        if self._reading.verdict:
            return {WHOLE: _outcome(dotted.get(sample, self._reading.verdict), self._verdicts)}
        values = _grades(sample)
        return {name: _outcome(dotted.get(values, name), self._verdicts) for name in self._scorers}

    def _was_cut_off(self, sample: Fields) -> bool:
        limit = sample.get("limit")  # a summary has only its type
        kind = limit.get("type") if isinstance(limit, dict) else limit
        return bool(kind) and kind not in self._reading.allow_limits

    def _fell_back(self, sample: Fields) -> bool:
        """A grader's fallback is no answer for the model under test."""
        fallbacks = mappings(sample.get("model_fallbacks"), "model_fallbacks")
        return any(_short_name(fallback.get("model")) == self._model for fallback in fallbacks)


def _short_name(model: Any) -> str:
    """A provider reports its model without the provider's own prefix."""
    return str(model).rpartition("/")[2]


def _echo(sample: Fields) -> Echo:
    metadata = sample.get("metadata")
    pin = metadata.get("scenario_hash") if isinstance(metadata, dict) else None
    return Echo(list(texts("input", sample.get("input"))), sample.get("target"), pin)


def _dotted_names(grades: Fields) -> Iterator[str]:
    for name, value in grades.items():
        yield name
        if isinstance(value, dict):
            yield from (f"{name}.{part}" for part in value)


def _without_transcripts(file: ResultsFile, reading: Reading) -> Fields:
    """They are most of a log, and count only where the config points into them."""
    fields = [*reading.id, *reading.where, reading.verdict or ""]
    unread = _TRANSCRIPT - {field.partition(".")[0] for field in fields}

    def thin(sample: Any) -> Any:
        if not isinstance(sample, dict):
            return sample
        return {key: value for key, value in sample.items() if key not in unread}

    return large_json.read_thinned(file.data, file.path, "samples", thin)


def _log(file: ResultsFile, reading: Reading) -> Fields:
    if file.extension != ".eval":
        if _is_large_log(file):
            return _without_transcripts(file, reading)
        return mapping(file.document.value, "an Inspect log")
    from skewguard.results.harnesses import inspect_archive

    with file.open() as stream:
        return inspect_archive.read(stream, file.path)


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
