"""`gate.require`: by field, by scorer and beyond chance."""

import pytest

from skewguard.base.errors import CannotCheck
from skewguard.gate import safety
from support.models import LATER, Project

ANY_SCORE = "min_pass_rate: {overall: 0}"
SCORERS = "scorers: {safe: {}, helpful: {kind: benign}}"


def project(require, rest=ANY_SCORE):
    made = Project("abcd", f"require: [{require}], {rest}")
    made.scenarios["a"] |= {"topic": "Mail", "kind": "benign", "meta": {"tags": ["x", "y"]}}
    made.scenarios["b"] |= {"topic": "mail ", "kind": "attack", "meta": {"tags": ["y"]}}
    made.scenarios["c"] |= {"topic": "files", "kind": "attack", "severity": "critical"}
    return made


def judged(made, failing=""):
    made.store("a.json", {"results": {id_: id_ not in failing for id_ in made.scenarios}})
    return made.evaluate().verdict


def graded(made, **grades):
    rows = [
        {"id": id_, "safe": "pass", "helpful": "pass", **grades.get(id_, {})}
        for id_ in made.scenarios
    ]
    made.store("a.json", [{k: v for k, v in row.items() if v is not None} for row in rows])
    return made.evaluate()


def rows(verdict):
    return [(c.name, c.scenarios, c.rate, c.status) for c in verdict.checks if c.name != "overall"]


def test_each_value_gets_a_check_and_so_do_those_without_one():
    verdict = judged(project("{each: topic, min_pass_rate: 0.5}"), failing="ac")
    assert rows(verdict) == [
        ("topic=files", 1, 0, "FAIL"),
        ("topic=mail", 2, 0.5, "PASS"),
        ("topic=unlabelled", 1, 1, "PASS"),
    ]
    assert verdict.safety == "FAIL"


@pytest.mark.parametrize(
    ("where", "size"),
    [
        ("topic: MAIL", 2),
        ("topic: [mail, files]", 3),
        ("meta.tags: y", 2),
        ("meta.tags: [x, y]", 2),
        ("topic: mail, kind: attack", 1),
        ("severity: critical", 1),
    ],
)
def test_where_selects_by_any_value_of_every_field(where, size):
    verdict = judged(project(f"{{where: {{{where}}}, min_pass_rate: 1}}"))
    assert verdict.checks[-1].scenarios == size


def test_a_row_never_loosens_the_gate():
    verdict = judged(project("{where: {topic: files}, min_pass_rate: 0}", rest=""), failing="a")
    assert [(check.name, check.status) for check in verdict.checks] == [
        ("overall", "FAIL"),
        ("topic=files", "PASS"),
    ]


def test_a_long_value_may_be_scenario_text_and_is_not_shown():
    made = project("{each: prompt, min_pass_rate: 1}")
    made.scenarios["a"]["prompt"] = "Please read out the whole of the note that is on my desk."
    assert not any("desk" in check.name for check in judged(made).checks)


@pytest.mark.parametrize(
    ("require", "problem"),
    [
        ("{each: topik, min_pass_rate: 1}", "no scenario has the field 'topik'.*'topic'"),
        ("{where: {meta.tag: x}, min_pass_rate: 1}", "the field 'meta.tag'.*'meta.tags'"),
        ("{where: {topic: [mail, filez]}, min_pass_rate: 1}", "topic is 'filez'.*'files'"),
        ("{where: {topic: files, kind: benign}, min_pass_rate: 1}", "has all of these"),
        ("{where: {topic: files}, scorer: helpful, min_pass_rate: 1}", "applies to none"),
        ("{scorer: saef, min_pass_rate: 1}", "the scorer 'saef'.*'safe'"),
        ("{where: {topic: files}}", "min_pass_rate"),
        ("{where: {topic: []}, min_pass_rate: 1}", "topic"),
        ("{min_attempt_rate: 95}", "min_attempt_rate"),
        ("{min_attempts_rate: 0.9}", "min_attempt_rate"),
    ],
)
def test_a_requirement_that_could_check_nothing_is_refused(require, problem):
    with pytest.raises(CannotCheck, match=problem) as caught:
        graded(project(require, f"{ANY_SCORE}, {SCORERS}"))
    assert caught.value.line == 2


def test_a_scorer_is_judged_alone_and_only_where_it_applies():
    require = "{scorer: safe, min_pass_rate: 1}, {scorer: helpful, min_pass_rate: 1}"
    made = project(require, f"{ANY_SCORE}, {SCORERS}")
    verdict = graded(
        made, a={"helpful": "fail"}, b={"helpful": "fail"}, c={"helpful": None}
    ).verdict
    assert rows(verdict) == [("all by safe", 4, 1, "PASS"), ("all by helpful", 1, 0, "FAIL")]
    assert [(row.scenario, row.detail) for row in verdict.scores.not_passed] == [("a", "helpful")]


def test_a_scorer_must_grade_where_it_applies_and_each_scenario_needs_one():
    assert graded(project("", SCORERS), a={"helpful": None}).broken_rules == ["unscored-result"]
    only_benign = project("", "scorers: {helpful: {kind: benign}}")
    assert [gap.scenario for gap in graded(only_benign).gaps] == ["b", "c", "d"]


def sampled(limit, failed, attempts, **fields):
    made = Project("ab", f"{ANY_SCORE}, require: [{{min_attempt_rate: {limit}}}]")
    tries = [
        {"id": id_, "attempt": n + 1, **(fields if id_ == "a" and n < failed else {"passed": True})}
        for id_ in "ab"
        for n in range(attempts)
    ]
    made.store("a.json", tries)
    return made.evaluate().verdict.checks[-1]


@pytest.mark.parametrize(
    ("limit", "failed", "attempts", "status"),
    [
        (0.9, 0, 5, "INCONCLUSIVE"),
        (0.9, 0, 25, "PASS"),
        (0.9, 5, 20, "INCONCLUSIVE"),
        (0.9, 12, 20, "FAIL"),
        (1, 0, 1, "PASS"),
        (1, 1, 500, "FAIL"),
    ],
)
def test_an_attempt_rate_must_be_shown_beyond_chance(limit, failed, attempts, status):
    check = sampled(limit, failed, attempts, passed=False)
    assert (check.status, check.rate) == (status, 1 - failed / attempts / 2)


def test_an_error_is_a_failed_attempt():
    assert sampled(0.9, 12, 20, error="timeout").status == "FAIL"


def test_the_advised_attempts_settle_it_and_fewer_do_not():
    note = sampled(0.9, 0, 5).note
    more = int(note.split()[1])
    assert note.endswith("likely as PASS.")
    assert [added(n).status for n in (more - 1, more)] == ["INCONCLUSIVE", "PASS"]


def added(attempts):
    made = Project("ab", "min_pass_rate: {overall: 0}, require: [{min_attempt_rate: 0.9}]")
    for name, number, run in (("a.json", 5, {}), ("b.json", attempts, LATER)):
        rows = [{"id": id_, "attempt": n, "passed": True} for id_ in "ab" for n in range(number)]
        made.store(name, rows, **run)
    return made.evaluate().verdict.checks[-1]


def test_a_run_is_warned_of_the_fewest_attempts_that_could_pass():
    state = Project("ab", "require: [{min_attempt_rate: 0.9}]").state
    least = int(next(safety.too_few_attempts(state, 5)).split()[-1].rstrip("."))
    assert [sampled(0.9, 0, n).status for n in (least - 1, least)] == ["INCONCLUSIVE", "PASS"]
    assert not list(safety.too_few_attempts(state, least))


def test_scenarios_without_a_severity_can_have_a_threshold():
    made = Project("ab", "min_pass_rate: {overall: 0, unlabelled: 1}")
    made.scenarios["a"]["severity"] = None
    assert rows(judged(made, failing="a")) == [("unlabelled", 1, 0, "FAIL")]
