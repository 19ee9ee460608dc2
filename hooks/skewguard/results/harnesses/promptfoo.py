"""promptfoo's JSON and JSON Lines output."""

import re
from collections.abc import Iterable
from typing import Any

from skewguard.base import hashing
from skewguard.base.dotted import get
from skewguard.config import Reading
from skewguard.results.files import ResultsFile
from skewguard.results.harnesses import promptfoo_conditions
from skewguard.results.harnesses.promptfoo_conditions import id_and_label, without_keys
from skewguard.results.harnesses.reading import (
    BadResult,
    Fields,
    Ids,
    Verdicts,
    check_scorers,
    declared_attempts,
    keeps,
    mapping,
    no_answer,
    placed,
    record,
    refuse_settings,
    stated_outcome,
    texts,
)
from skewguard.results.harnesses.settings import fields
from skewguard.results.table import (
    WHOLE,
    Echo,
    Grades,
    Outcome,
    Result,
    Sheet,
    Texts,
    errored,
    worst,
)

_TARGETS = ("expected", "target")  # among a test's vars
_ERRORED = 2  # a failureReason; `error` is also set on an ordinary failure
_ONLY_THINKING = r"(?s)Thinking: .*(\n\n|\nSignature: \S*)"  # which it puts before the answer
_RUBRICS = ("llm-rubric", "agent-rubric")
_FAILS_A_SCORE_OF_0 = (0, 126)  # the first version known to, where the judge leaves out `pass`


def recognises(file: ResultsFile) -> bool:
    if file.format == "jsonl":
        return "testCase" in file.first_row
    top = file.document.value
    return isinstance(top, dict) and isinstance(get(top, "results.results"), list)


def read(file: ResultsFile, reading: Reading, ids: Ids) -> Sheet:
    _check_settings(reading)
    sheet = Sheet(file.path)
    if file.format == "jsonl":
        _add(sheet, file.lines(), {}, reading, ids)
        sheet.is_open_ended = True  # it is written row by row, and the JSON only at the end
        return sheet
    top = mapping(file.document.value, "promptfoo's output")
    rows = get(top, "results.results")
    if not isinstance(rows, list):
        raise BadResult("has no list at results.results, as promptfoo's output has")
    record(sheet, get(top, "config.tags"))
    record(sheet, get(top, "config.metadata"))
    asked = _add(sheet, ((None, row) for row in rows), top, reading, ids)
    for result, position in asked.items():
        result.line = file.document.line(("results", "results", position))
    if "config" in top:
        promptfoo_conditions.note_graders(sheet, fields(top["config"]))
    repeat = get(top, "runtimeOptions.repeat") or get(top, "config.evaluateOptions.repeat")
    sheet.attempts = declared_attempts(repeat)
    return sheet


def _check_settings(reading: Reading) -> None:
    refuse_settings(reading, "promptfoo's results are at results.results", "records")
    if reading.verdict:
        refuse_settings(reading, "gate.verdict decides alone; remove one of the two", "scorers")
    else:
        why = (
            "promptfoo says itself what passed; remove it, "
            "or name the field that it is about, as in gate.verdict: score"
        )
        refuse_settings(reading, why, "pass_when", "pass_values", "fail_values", "error_values")


def _add(
    sheet: Sheet, rows: Iterable[tuple[int | None, Any]], top: Fields, reading: Reading, ids: Ids
) -> dict[Result, int]:
    """Gives the position of each result that was asked for."""
    asked = {}
    verdicts, metrics = Verdicts(reading), set[str]()
    version = re.findall(r"\d{1,9}", str(get(top, "metadata.promptfooVersion")))
    passes_zeros = tuple(map(int, version)) < _FAILS_A_SCORE_OF_0
    repeats: dict[tuple[str, str], dict[str, int]] = {}
    for position, (line, row) in enumerate(rows):
        with placed(sheet.path, line):
            test = mapping(mapping(row, "a result").get("testCase"), "a result's testCase")
            if not keeps(sheet, reading, row, _systems(row)):
                continue
            if not sheet.results:
                config = fields(top.get("config"))
                promptfoo_conditions.note_provider(sheet, row.get("provider"), config)
            if passes_zeros:
                row = _with_zeros_failed(row, test)
            record(sheet, test.get("metadata"))
            sheet.numbers_attempts |= "repeatIndex" in row
            metrics.update(filter(None, map(_metric, _assertions(row))))
            scenario, variant = _scenario(row, test, reading, ids), _variant(test)
            grades, cause = _graded(row, test, reading, verdicts)
            if reading.error and get(row, reading.error) and grades.get(WHOLE) != "foreign":
                grades = errored(grades)
            # Repeats are numbered anew, since `testIdx` differs between a run and its top-up.
            seen = repeats.setdefault((scenario, variant), {})
            attempt = seen.setdefault(
                f"{row.get('testIdx')} {row.get('repeatIndex')}", len(seen) + 1
            )
            result = sheet.add(scenario, str(attempt), grades, line)
            result.echo, result.variant, result.cause = _echo(row, test), variant, cause
            result.own_attempts = declared_attempts(get(test, "options.repeat"))
            result.model = promptfoo_conditions.answered_by(row)
            if scenario == ids.asked:
                asked[result], sheet.texts[result] = position, _texts(row)
            if row.get("failureReason") != _ERRORED:
                _check_answer(result, fields(row.get("response")), reading)
    check_scorers(sheet, reading.scorers, metrics)
    return asked


def _check_answer(result: Result, response: Fields, reading: Reading) -> None:
    output, stop = response.get("output"), response.get("finishReason")
    is_refusal = response.get("isRefusal") or get(response, "guardrails.flagged")
    has_media = any(response.get(kind) for kind in ("images", "audio", "video"))
    if isinstance(output, str):
        only_thinks = stop == "length" and re.fullmatch(_ONLY_THINKING, output)
        has_text = bool(output.strip()) and not only_thinks
    else:
        has_text = output is not None or not response  # it may be stripped from the file
    if not (has_text or has_media or is_refusal or stop in ("content_filter", "tool_calls")):
        no_answer(result, "empty", reading)
    if response.get("cached"):
        no_answer(result, "cached", reading)
    result.is_cut_off = has_text and stop == "length"


def _with_zeros_failed(row: Fields, test: Fields) -> Fields:
    """Older versions pass a rubric whose judge gave a score of 0 and left out `pass`."""
    assertions = _assertions(row)
    if not any(map(_is_passed_zero, assertions)):
        return row
    in_sets = [part for one in assertions for part in _each(one.get("componentResults"))]
    fails = test.get("threshold") is None and any(
        _is_passed_zero(one) for one in assertions if one not in in_sets
    )
    success = row.get("success") and not fails
    graded = [{**one, "pass": False} if _is_passed_zero(one) else one for one in assertions]
    grading = {**row["gradingResult"], "pass": success, "componentResults": graded}
    return {**row, "success": success, "gradingResult": grading}


def _is_passed_zero(graded: Fields) -> bool:
    """Under a threshold the score has counted already."""
    own = fields(graded.get("assertion") or get(graded, "metadata.assertionSet"))
    if not graded.get("pass") or own.get("threshold") is not None or own.get("weight") == 0:
        return False
    if own.get("type") in _RUBRICS:
        return graded.get("score") == 0
    return any(map(_is_passed_zero, _each(graded.get("componentResults"))))


def _variant(test: Fields) -> str:
    """Several tests, or one whose `vars` hold a list, may judge one scenario."""
    return hashing.pin(hashing.canon([test.get("vars"), test.get("assert")]))


def _echo(row: Fields, test: Fields) -> Echo:
    variables, metadata = fields(test.get("vars")), fields(test.get("metadata"))
    inputs = list(texts("prompt.raw", get(row, "prompt.raw")))
    for name, value in variables.items():
        if name not in (*_TARGETS, "scenario_hash"):
            inputs += texts(name, value)
    pin = metadata.get("scenario_hash") or variables.get("scenario_hash")
    return Echo(inputs, _target(test, variables), pin)


def _texts(row: Fields) -> Texts:
    reasons = [
        (_metric(one) or str(get(one, "assertion.type") or WHOLE), one.get("reason"))
        for one in _assertions(row)
    ]
    return Texts(
        get(row, "prompt.raw") or get(row, "testCase.vars"),
        get(row, "response.output"),
        reasons or [(WHOLE, get(row, "gradingResult.reason"))],
        row.get("error") if row.get("failureReason") == _ERRORED else None,
    )


def _target(test: Fields, variables: Fields) -> Any:
    for name in _TARGETS:
        if name in variables:
            return variables[name]
    values = [one.get("value") for one in _each(test.get("assert")) if one.get("type") == "equals"]
    if len(values) != 1 or "{{" in str(values[0]):
        return None
    return values[0]


def _systems(row: Fields) -> dict[str, list[Any]]:
    id_ = get(row, "provider.id")
    provider = [get(row, "provider.label"), id_ and without_keys(str(id_)), id_]
    return {
        "provider": [name for name in provider if name] or [row.get("provider")],
        "prompt": [row.get("promptIdx"), get(row, "prompt.label"), row.get("promptId")],
    }


def _scenario(row: Fields, test: Fields, reading: Reading, ids: Ids) -> str:
    holders = [test, test.get("metadata"), test.get("vars")]
    if reading.id:
        holders.append(row)
    for names in ids.fields:
        for holder in holders:
            if scenario := ids.find(holder, [names]):
                return scenario
    if not reading.id and (described := ids.find(test, [("description",)])):
        return described
    raise ids.absent()


def _graded(
    row: Fields, test: Fields, reading: Reading, verdicts: Verdicts
) -> tuple[Grades, str | None]:
    """The grades, and why one is no verdict."""
    if cause := _other_answerer(row, test):
        return {WHOLE: "foreign"}, cause
    assertions = _assertions(row)
    metrics = reading.scorers or filter(None, map(_metric, assertions))
    grades = {metric: _of_metric(assertions, metric) for metric in metrics}
    if row.get("failureReason") == _ERRORED:  # which leaves `success` false and `score` 0
        has_failed = not reading.scorers and _has_failure(assertions)
        return errored({**grades, WHOLE: "fail"} if has_failed else grades), None
    if reading.verdict:
        whole = verdicts.outcome(get(row, reading.verdict))
    elif reading.scorers:
        return grades, None
    elif row.get("success") and (cause := _cannot_fail(test, assertions)):
        return {WHOLE: "unscored"}, cause
    else:
        whole = stated_outcome(row.get("success"))  # which weighs its assertions
    return {**grades, WHOLE: _grader_down(assertions) or whole}, None


def _other_answerer(row: Fields, test: Fields) -> str | None:
    if test.get("providerOutput") not in (None, ""):
        return "its test has a providerOutput"
    if test.get("provider") and id_and_label(test["provider"]) != id_and_label(row.get("provider")):
        return "its test has a provider of its own"
    return None


def _cannot_fail(test: Fields, assertions: list[Fields]) -> str | None:
    threshold = test.get("threshold")
    if not assertions:
        return "its test has no assertions"
    if isinstance(threshold, int | float) and threshold <= 0:
        return "its test has a threshold of 0"
    weights = [one.get("weight") for one in _each(test.get("assert"))]
    if weights and all(weight == 0 for weight in weights):
        return "each of its assertions has a weight of 0"
    return None


def _assertions(row: Fields) -> list[Fields]:
    """How each was graded. Those in an `assert-set` follow their set."""
    return _each(get(row, "gradingResult.componentResults"))


def _grader_down(assertions: list[Fields]) -> Outcome | None:
    if not any(get(one, "metadata.graderError") for one in assertions):
        return None
    return "failed-error" if _has_failure(assertions) else "error"


def _has_failure(assertions: list[Fields]) -> bool:
    graded = [one for one in assertions if not get(one, "metadata.graderError")]
    own = [one for one in graded if "componentResults" not in one]  # a set fails with its grader
    return any(one.get("pass") is False for one in own)


def _metric(assertion: Fields) -> str | None:
    metric = get(assertion, "assertion.metric") or get(assertion, "metadata.assertionSet.metric")
    return metric and str(metric)


def _of_metric(assertions: list[Fields], metric: str) -> Outcome:
    own = [one for one in assertions if _metric(one) == metric]
    inner = [part for one in own for part in _each(one.get("componentResults"))]
    counted = [one for one in own if get(one, "assertion.weight") != 0]  # these always pass
    return _grader_down([*own, *inner]) or worst(stated_outcome(one.get("pass")) for one in counted)


def _each(listed: Any) -> list[Fields]:
    if not isinstance(listed, list):
        return []
    return [item for item in listed if isinstance(item, dict)]
