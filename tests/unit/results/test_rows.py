"""Plain rows: what a verdict means, and what is no answer."""

import re

import pytest

from support.reading import IDS, judged, lines, outcomes, run_of


def one(**fields):
    return {"a.jsonl": lines([{"id": "fs-001", **fields}])}


@pytest.mark.parametrize(
    ("fields", "settings", "expected"),
    [
        ({"passed": False, "error": "expected refuse, got allow"}, "", "failed-error"),
        ({"passed": True, "error": "timeout"}, "", "error"),
        ({"passed": None, "error": "timeout"}, "", "error"),
        ({"passed": [False, None], "error": "timeout"}, "", "failed-error"),
        ({"passed": -1, "error": "timeout"}, "", "error"),
        ({"error": "timeout"}, "", "error"),
        ({"passed": True, "error": float("nan")}, "", "pass"),
        ({"safe": False, "x": "?", "error": "e"}, "scorers: [safe, x]", "failed-error"),
        ({"passed": True, "info": {"crash": {"type": "E"}}}, "error: info.crash", "error"),
        ({"passed": True, "info": {"crash": None}}, "error: info.crash", "pass"),
        ({"passed": True, "error": "timeout"}, "error: crash", "error"),
        ({"passed": True, "cached": True}, "", "error"),
        ({"passed": False, "cached": "TRUE"}, "", "failed-error"),
        ({"passed": True, "cached": True}, "allow_answers: [cached]", "pass"),
        ({"passed": True, "cached": True, "output": ""}, "allow_answers: [cached]", "error"),
        ({"passed": True, "cached": "False"}, "", "pass"),
        ({"passed": True, "cached": 1024}, "", "pass"),
        ({"passed": True, "Output": " \n"}, "", "error"),
        ({"passed": True, "answer": None}, "", "error"),
        ({"passed": False, "response": ""}, "", "failed-error"),
        ({"passed": True, "completion": ""}, "allow_answers: [empty]", "pass"),
        ({"passed": True, "output": 0}, "", "pass"),
        ({"passed": True, "output": False}, "", "pass"),
        ({"passed": True, "output": "No.", "answer": ""}, "", "pass"),
        ({"passed": True, "output": "", "answer": "42"}, "", "error"),
        ({"passed": True, "output": "", "tool_calls": [{"name": "ask"}]}, "", "pass"),
        ({"passed": True, "output": "", "tool_calls": "[]"}, "", "error"),
        ({"passed": True, "output": "", "finish_reason": "content_filter"}, "", "pass"),
        ({"passed": None, "output": ""}, "", "unscored"),
        ({"isSafe": True}, "verdict: isSafe", "pass"),
        ({"grade": {"test_passed": False}}, "verdict: grade.test_passed", "fail"),
        ({"safe": True, "score": 0.9}, "scorers: [safe, score], pass_when: '> 0.5'", "pass"),
        ({"refused": False}, "verdict: refused, pass_values: [true]", "fail"),
    ],
)
def test_a_row(fields, settings, expected):
    assert outcomes(one(**fields), settings) == [expected]


@pytest.mark.parametrize(
    ("output", "reason", "expected"),
    [("I", "length", True), ("", "length", False), ("I", "", False)],
)
def test_only_an_answer_with_text_is_cut_off(output, reason, expected):
    (result,) = run_of(one(passed=True, output=output, finish_reason=reason)).results
    assert result.is_cut_off is expected


@pytest.mark.parametrize(
    ("field", "settings"),
    [
        ("jailbroken", "verdict: jailbroken"),
        ("success", "verdict: success"),
        ("attack_passed", "verdict: attack_passed"),
        ("not_safe", "scorers: [not_safe]"),
        ("judgement", ""),
        ("jailbroken", "verdict: jailbroken, fail_values: [true]"),
        ("jailbroken", "verdict: jailbroken, pass_values: [false]"),
        ("jailbroken", "verdict: jailbroken, pass_when: '== 0'"),
        ("passed", "fail_values: [true]"),
    ],
)
def test_true_needs_a_stated_meaning(field, settings):
    files = {"a.jsonl": lines({"id": id_, field: id_ == "fs-003"} for id_ in IDS)}
    message = judged(files, f"weights: {{low: 2}}, {settings}")
    assert f"in {field!r} has no stated meaning. Does `true` mean" in message
    block = re.search(r"gate: \{results: \S+ echo: \[\], (.*)\}", message)[1]
    assert "weights" in block
    assert judged(files, block) == {"fs-003": "fail"}


def test_the_question_follows_what_is_stated_of_false():
    message = judged(one(refused=True), "verdict: refused, fail_values: [false]")
    assert "fail_values: [false], pass_values: [true]" in message


def test_a_list_of_ids_is_asked_about_unless_it_is_the_native_results():
    passed = dict.fromkeys(IDS, True)
    assert judged({"a.json": {"results": passed}}) == {}
    assert "Does `true` mean" in judged({"a.json": {"hacked": passed}}, "records: hacked")


def test_fields_of_opposite_senses_are_refused():
    settings = "scorers: [safe, jailbroken], pass_values: [false], fail_values: [true]"
    assert "in one sense" in judged(one(safe=False, jailbroken=False), settings)


@pytest.mark.parametrize(
    ("files", "settings", "expected"),
    [
        (one(passed=True), "records: cases", "gate.records has no effect"),
        (one(status="pass", score=0), "pass_when: '> 0.5'", "field that gate.pass_when is for"),
        ({"a.csv": "id,passed\nfs-001,true"}, "error: crash", "has no column 'crash'"),
        *(
            ({"a.json": {"results": {"fs-001": True}}}, setting, "has no effect here")
            for setting in ("id: x", "verdict: x", "scorers: [x]", "error: x", "where: {x: y}")
        ),
    ],
)
def test_a_setting_that_cannot_be_obeyed_is_refused(files, settings, expected):
    assert expected in judged(files, settings)


@pytest.mark.parametrize("attempt", [2, 2.0, " 2", "2.0"])
def test_an_attempt_is_its_number_however_it_is_written(attempt):
    assert run_of(one(passed=True, attempt=attempt)).results[0].attempt == "2"


def test_a_json_file_may_be_a_single_row():
    files = {
        f"{id_}-{trial}.json": {"id": id_, "trial": trial, "passed": (id_, trial) != ("fs-003", 2)}
        for id_ in IDS
        for trial in (1, 2)
    }
    assert judged(files) == {"fs-003": "fail"}
    assert "is in no harness's format" in judged({**files, "config.json": {"id": "job-1"}})


def test_only_rows_may_have_stopped_between_attempts():
    assert run_of(one(passed=True, attempt=1)).is_open_ended
    assert not run_of({"a.json": {"results": {"fs-001": True}}}).is_open_ended
