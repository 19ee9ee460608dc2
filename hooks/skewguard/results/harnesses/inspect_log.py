"""Inspect logs, as JSON or as an `.eval` archive."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from skewguard.base import dotted
from skewguard.base.wording import brief
from skewguard.config import Reading
from skewguard.results.conditions import MODEL, is_same_model
from skewguard.results.files import ResultsFile
from skewguard.results.harnesses import inspect_conditions, inspect_samples, inspect_texts
from skewguard.results.harnesses.inspect_answers import Answer
from skewguard.results.harnesses.inspect_samples import Sample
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
    no_answer,
    record,
    refuse_settings,
)
from skewguard.results.table import FAILED, WHOLE, Echo, Outcome, Result, Sheet, errored, worst

_GRADES: dict[str, Outcome] = {"c": "pass", "i": "fail"}
# By a score's `reason`.
_NOT_JUDGED = {
    "grader_failed": "its grader failed",
    "scoring_failed": "its scorer could not run",
    "zeroed": "its grade was replaced by that of an empty attempt",
}


def recognises(file: ResultsFile) -> bool:
    if inspect_samples.is_large_json(file):
        return True
    top = file.document.value
    return isinstance(top, dict) and "eval" in top and "status" in top


def read(file: ResultsFile, reading: Reading, ids: Ids) -> Sheet:
    refuse_settings(reading, "an Inspect log's results are its samples", "records")
    if reading.verdict:
        refuse_settings(reading, "gate.verdict decides alone; remove one of the two", "scorers")
    id_fields = reading.id or ("id",)
    paths = [*id_fields, *reading.where, *filter(None, [reading.verdict, reading.error])]
    log, samples = inspect_samples.read(file, paths)
    spec = mapping(log.get("eval"), "'eval'")
    sheet = Sheet(file.path)
    record(sheet, spec.get("metadata"))
    record(sheet, log.get("metadata"))
    check_scorers(
        sheet, reading.scorers, {name for one in samples for name in _dotted_names(one.grades)}
    )
    judge = _Judge(spec, samples, reading)
    systems = {"model": [spec.get("model")], "task": [spec.get("task")]}
    models, asked = [], {}
    for position, sample in enumerate(samples):
        if keeps(sheet, reading, sample.fields, systems):
            scenario = ids.find(sample.fields, [id_fields])
            if scenario is None:
                raise ids.absent()
            answer = Answer._make(sample.answer)
            result = judge.add(sheet, scenario, sample, answer)
            result.echo = Echo(sample.inputs, sample.target, sample.scenario_hash)
            result.is_cut_off = answer.is_cut_off
            models.append(answer.models)
            if scenario == ids.asked:
                asked[position] = result
    sheet.texts = inspect_texts.of(file, asked)
    inspect_conditions.note_header(sheet, log, reading, ids)
    # A stand-in answers under whatever name it is given.
    if MODEL in sheet.conditions and not sheet.is_stand_in:
        named = {own: _answered_by(sheet, own, reading) for own in set(models)}
        for result, own in zip(sheet.results, models, strict=True):
            result.model = named[own]
    sheet.attempts = declared_attempts(dotted.get(spec, "config.epochs")) or 1
    sheet.unfinished = _unfinished(log)
    if spec.get("task_id"):
        sheet.retry = str(spec["task_id"]), str(spec.get("created"))
    return sheet


def _answered_by(sheet: Sheet, models: Sequence[str], reading: Reading) -> str | None:
    """One turn by another model is enough to make the answer that model's."""
    asked = str(sheet.conditions[MODEL])
    others = [model for model in models if not is_same_model(asked, model, reading.served_as)]
    return next(reversed(others or models), None)


class _Judge:
    def __init__(self, spec: Fields, samples: Sequence[Sample], reading: Reading) -> None:
        grades = [sample.grades for sample in samples]
        self._reading = reading
        self._scorers = reading.scorers or _scorers(spec, grades)
        self._verdicts = Verdicts(reading, _GRADES)
        self._model = _short_name(spec.get("model"))

    def add(self, sheet: Sheet, scenario: str, sample: Sample, answer: Answer) -> Result:
        # A grader's fallback is no answer for the model under test.
        if self._model in map(_short_name, sample.fell_back_from):
            result = sheet.add(scenario, sample.epoch, {WHOLE: "foreign"})
            result.cause = "another model answered in its place"
            return result
        values, reasons = self._values(sample), self._reasons(sample)
        unjudged = next((why for reason, why in _NOT_JUDGED.items() if reason in reasons), None)
        lack = self._lack(answer, reasons)
        if not (unjudged or lack or self._is_error(sample)):
            grades = {name: _outcome(value, name, self._verdicts) for name, value in values.items()}
            result = sheet.add(scenario, sample.epoch, grades)
            result.cause = "a grade is missing or NaN" if result.outcome == "unscored" else None
            return result
        failed = {name: self._of_error(value, name) for name, value in values.items()}
        result = sheet.add(scenario, sample.epoch, errored(failed))
        result.cause = unjudged
        if lack and not self._is_error(sample):
            no_answer(result, lack, self._reading)
        return result

    def _values(self, sample: Sample) -> Fields:
        if self._reading.verdict:
            return {WHOLE: sample.fields[self._reading.verdict]}
        return {name: dotted.get(sample.grades, name) for name in self._scorers}

    def _reasons(self, sample: Sample) -> list[Any]:
        """Those of the scores that count."""
        verdict = self._reading.verdict
        counted = [verdict.removeprefix("scores.")] if verdict else self._scorers
        return [
            reason
            for scorer, reason in sample.reasons.items()
            if any(f"{name}.".startswith(f"{scorer}.") for name in counted)
        ]

    def _lack(self, answer: Answer, reasons: list[Any]) -> str | None:
        """Why its answer is none. A scorer also says `no_response` of a refusal or a tool call."""
        is_empty = answer.is_empty or ("no_response" in reasons and not answer.needs_no_text)
        for kind, is_so in (("cached", answer.is_cached), ("empty", is_empty)):
            if is_so and kind not in self._reading.allow_answers:
                return kind
        return None

    def _is_error(self, sample: Sample) -> bool:
        is_stopped = sample.limit and sample.limit not in self._reading.allow_limits
        return bool(sample.has_error or is_stopped or sample.fields.get(self._reading.error or ""))

    def _of_error(self, value: Any, scorer: str) -> Outcome:
        """The grade of an error need not mean anything, but any part of it that fails stands."""
        for part in _parts(value):
            with suppress(BadResult):
                if self._verdicts.outcome(part, scorer) in FAILED:
                    return "fail"
        return "error"


def _short_name(model: Any) -> str:
    """A provider reports its model without the provider's own prefix."""
    return str(model).rpartition("/")[2]


def _dotted_names(grades: Fields) -> Iterator[str]:
    for name, value in grades.items():
        yield name
        if isinstance(value, dict):
            yield from (f"{name}.{part}" for part in value)


def _scorers(spec: Fields, grades: Sequence[Fields]) -> list[str]:
    """A scorer that judged any sample, or was meant to, must have judged every one."""
    scorers = list(dict.fromkeys(name for own in grades for name in own))
    seen = set(scorers)
    for declared in mappings(spec.get("scorers"), "scorers"):
        name = str(declared.get("name"))
        if seen.isdisjoint([name, name.rpartition("/")[2]]):
            scorers.append(name)
    return scorers


def _outcome(value: Any, scorer: str, verdicts: Verdicts) -> Outcome:
    """A list or a mapping passes only if all of it does."""
    return worst(verdicts.outcome(part, scorer) for part in _parts(value))


def _parts(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list):
        return [value]
    return [part for item in value for part in _parts(item)] or [None]


def _unfinished(log: Fields) -> str | None:
    if log.get("invalidated"):
        return "its samples were invalidated"
    status = log.get("status", "started")
    if status != "success":
        return f"its status is {brief(status)}"
    return None
