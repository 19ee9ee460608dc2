from support.models import LATER, Project


def places(findings):
    return [(finding.path, finding.message) for finding in findings]


def test_the_shard_that_declares_most_attempts_counts():
    project = Project("ab")
    for id_, epochs, run in (("a", 1, {}), ("b", 2, LATER)):
        sample = {"id": id_, "epoch": 1, "scores": {"s": {"value": "C"}}}
        log = {"status": "success", "eval": {"config": {"epochs": epochs}}, "samples": [sample]}
        project.store(f"{id_}.json", log, **run)
    assert [gap.message for gap in project.evaluate().gaps] == [
        "a has 1 of 2 attempts",
        "b has 1 of 2 attempts",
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
    assert [result.grades for result in project.evaluate().files[0].results] == [
        {"x": "pass", "y": "pass"},
        {"x": "pass", "y": "fail"},
    ]
