from skewguard.config import Gate
from skewguard.gate import coverage, safety, subjects
from skewguard.gate.runs import Result, Run
from support.models import SUITE, corpus, gate_config

TWO = corpus({"a": "1", "b": "1"})


def run(name, **fields):
    return Run(name, [Result(name, "1", "pass")], **fields)


def places(findings):
    return [(finding.path, finding.message) for finding in findings]


def test_the_shard_that_declares_most_attempts_counts():
    covered = coverage.cover([run("a"), run("b", attempts=2)], TWO)
    assert places(coverage.missing(covered, TWO)) == [
        ("c/a.json", "a has 1 of 2 attempts"),
        ("c/b.json", "b has 1 of 2 attempts"),
    ]


def test_one_subject_does_not_cover_two_models():
    runs = [run("a", subjects={"s"}, model="m1"), run("b", subjects={"s"}, model="m2")]
    assert [finding.path for finding in subjects.check(runs, "s")] == ["a", "b"]


def test_the_model_is_the_subject_where_none_is_named():
    assert subjects.subject_of([run("a", model="m")]) == "m"
    assert subjects.subject_of([run("a", model="m"), run("b", subjects={"m"})]) == "m"
    assert places(subjects.check([run("a", model="m"), run("b", model="n")], "m"))[1] == (
        "b",
        "the results are of n, not of m",
    )


def test_scenarios_without_a_severity_can_have_a_threshold():
    unlabelled, gate = (
        corpus({"a": "1"}, severity=None),
        gate_config("min_pass_rate: {unlabelled: 1}"),
    )
    safety.check_thresholds(gate, unlabelled, "c")
    assert not safety.unknown_severities(SUITE, gate, unlabelled)
    assert safety.score({"a": "pass"}, unlabelled, SUITE, gate).ok


def test_worst_first_goes_by_the_configs_list():
    labelled = TWO._replace(severities={"a": "low", "b": "Dire"})
    listed = SUITE._replace(severities=("dire", "low"))
    assert list(safety.score({}, labelled, listed, Gate()).by_severity) == ["dire", "low"]
    assert list(safety.score({}, labelled, SUITE, Gate()).by_severity) == ["low", "dire"]
