from skewguard.gate import integrity
from skewguard.results.table import WHOLE, Run
from support.models import Project, corpus

TWO = corpus({"a": "1", "b": "1"})


def run(name, **fields):
    made = Run(name)
    made.add(name, "1", {WHOLE: "pass"})
    vars(made).update(fields)
    return made


def places(findings):
    return [(finding.path, finding.message) for finding in findings]


def test_the_shard_that_declares_most_attempts_counts():
    runs = [run("a"), run("b", attempts=2)]
    covered = integrity.Coverage([result for one in runs for result in one.results])
    assert places(integrity.gaps(runs, covered, TWO)) == [
        ("c/a.json", "a has 1 of 2 attempts"),
        ("c/b.json", "b has 1 of 2 attempts"),
    ]


def test_one_subject_does_not_cover_two_models():
    project = Project("abc")
    project.store("a.json", {"results": {"a": True, "c": True}, "model": "m1"}, subject="s")
    project.store("b.json", {"results": {"b": True}, "model": "m2"}, subject="s")
    assert places(project.evaluate().faults) == [
        ("r/b.json", "unlike the other results, model is m2 and not m1")
    ]


def test_the_model_is_the_subject_where_none_is_named():
    project = Project()
    project.store("a.json", {"results": {"a": True}, "model": "m"})
    project.store("b.json", {"results": {"b": True}}, subject="m")
    assert project.evaluate().verdict[:2] == ("s", "m")
    assert places(project.evaluate(subject="n").faults)[0] == (
        "r/a.json",
        "the results are of m, not of n",
    )


def test_each_scorer_and_each_attempt_keeps_its_grade():
    project = Project("a", "scorers: [x, y], pass_values: [true]")
    project.store("a.json", [{"id": "a", "attempt": n, "x": True, "y": n == 1} for n in (1, 2)])
    assert [result.grades for result in project.evaluate().runs[0].results] == [
        {"x": "pass", "y": "pass"},
        {"x": "pass", "y": "fail"},
    ]
