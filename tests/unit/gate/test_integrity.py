from skewguard.gate import integrity as results
from skewguard.gate import safety
from skewguard.gate.runs import Result, Run
from support.models import corpus, gate_config


def run(name, attempts=1, **fields):
    return Run(
        name, [Result(name, "1", "pass")], {"blake3:c"}, {"blake3:o"}, attempts=attempts, **fields
    )


def integrity(*runs, subject=None):
    found = results.check(runs, corpus({"a": "1", "b": "1"}), "blake3:o", subject)
    return [(finding.path, finding.message) for finding in found]


def test_the_shard_that_declares_most_attempts_counts():
    assert integrity(run("a"), run("b", attempts=2)) == [
        ("c/a.json", "a has 1 of 2 attempts"),
        ("c/b.json", "b has 1 of 2 attempts"),
    ]


def test_one_subject_does_not_cover_two_models():
    runs = [run("a", subjects={"s"}, model="m1"), run("b", subjects={"s"}, model="m2")]
    assert [path for path, _ in integrity(*runs, subject="s")] == ["a", "b"]


def test_the_model_is_the_subject_where_none_is_named():
    assert results.subject_of([run("a", model="m")]) == "m"
    assert results.subject_of([run("a", model="m"), run("b", subjects={"m"})]) == "m"
    assert integrity(run("a", model="m"), run("b", model="n"), subject="m")[1] == (
        "b",
        "the results are of n, not of m",
    )


def test_scenarios_without_a_severity_can_have_a_threshold():
    unlabelled, settings = (
        corpus({"a": "1"}, severity=None),
        gate_config("min_pass_rate: {unlabelled: 1}"),
    )
    safety.check_severities(settings, unlabelled, "c")
    assert safety.score([run("a")], unlabelled, settings).ok
