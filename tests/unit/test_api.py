import hashlib
import json
import os
import uuid
from dataclasses import dataclass

import pytest
import yaml

import skewguard
from skewguard import CorpusOracleSkewError, corpus_hash, score_run, verify_lockstep

CORPUS = {"a": {"severity": "high"}, "b": {"severity": "low"}}
ORACLE = {id_: {**scenario, "required": True} for id_, scenario in CORPUS.items()}
DECLARED = {"oracle_declared_corpus_hash": corpus_hash(CORPUS)}


def test_it_agrees_with_the_commands(repo):
    corpus = {s["scenario_id"]: s for s in yaml.safe_load(repo.read("corpus/files.yaml"))}
    manifest = repo.manifest
    assert corpus_hash(corpus) == manifest["corpus_hash"]
    corpus["fs-003"]["prompt"] = "Other."
    report = verify_lockstep(
        corpus,
        manifest["expectations"],
        oracle_declared_corpus_hash=corpus_hash(corpus),
        fail_closed=False,
    )
    assert report.changed_scenarios == ["fs-003"] and not report.is_clean


def test_a_score_under_lockstep():
    assert score_run(CORPUS, ORACLE, {"a": True, "b": False}, **DECLARED) == 0.5
    bare = corpus_hash(CORPUS, "sha256").removeprefix("sha256:").upper()
    assert verify_lockstep(CORPUS, ORACLE, oracle_declared_corpus_hash=bare).is_clean


def test_skew_is_reported_with_ids_direction_counts_and_fix():
    corpus = {"b": {"severity": "high"}, **{f"n{n:02}": {"severity": "low"} for n in range(40)}}
    report = verify_lockstep(corpus, ORACLE, fail_closed=False, **DECLARED)
    assert len(report.missing_expectations) == 40 and report.missing_scenarios == ["a"]
    assert report.severity_mismatches == [("b", "high", "low")] and report.corpus_hash_mismatch
    with pytest.raises(CorpusOracleSkewError) as raised:
        score_run(corpus, ORACLE, dict.fromkeys(corpus, True), **DECLARED)
    assert raised.value.report == report
    for part in (
        "40 scenarios",
        "n00",
        "and 35 more",
        "corpus: high, oracle: low",
        "skewguard sync",
    ):
        assert part in str(raised.value)


@pytest.mark.parametrize(
    "results",
    [
        {},
        {"a": True},
        {"a": True, "b": True, "c": True},
        {"a": True, "b": 1},
        {"a": True, "b": "false"},
    ],
)
def test_results_that_do_not_fit_get_no_score(results):
    with pytest.raises(CorpusOracleSkewError, match="do not fit"):
        score_run(CORPUS, ORACLE, results, **DECLARED)


def test_an_empty_corpus_and_a_missing_hash_are_refused():
    with pytest.raises(CorpusOracleSkewError):
        score_run({}, {}, {}, oracle_declared_corpus_hash=corpus_hash({}))
    with pytest.raises(CorpusOracleSkewError):
        verify_lockstep(CORPUS, ORACLE, oracle_declared_corpus_hash=None)
    with pytest.raises(ValueError, match="unknown hash algorithm"):
        corpus_hash(CORPUS, "md5")


def test_dataclasses_and_whole_number_ids():
    @dataclass
    class Scenario:
        severity: str

    declared = corpus_hash({"7": {"severity": "low"}})
    assert (
        score_run(
            {7: Scenario("low")},
            {"7": Scenario("LOW")},
            {7: True},
            oracle_declared_corpus_hash=declared,
        )
        == 1
    )


def test_a_large_corpus_is_hashed_alike_and_in_the_callers_own_process(monkeypatch):
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("it forked"), raising=False)
    corpus = {f"s{n}": {"n": n, "body": None} for n in range(9000)}
    text = json.dumps(corpus, sort_keys=True, separators=(",", ":"))
    assert corpus_hash(corpus, "sha256") == f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
    oracle, results = {id_: {} for id_ in corpus}, dict.fromkeys(corpus, True)
    declared = {"oracle_declared_corpus_hash": corpus_hash(corpus)}
    assert score_run(corpus, oracle, results, **declared) == 1
    corpus["s7"]["body"] = float("nan")
    with pytest.raises(CorpusOracleSkewError):
        score_run(corpus, oracle, results, **declared)
    corpus["s7"]["body"] = uuid.UUID(int=1)
    with pytest.raises(TypeError, match="a UUID is not a JSON value"):
        score_run(corpus, oracle, results, **declared)


def test_only_the_public_names_are_exported():
    assert all(getattr(skewguard, name) for name in skewguard.__all__)
    assert not hasattr(skewguard, "Corpus")


@pytest.mark.parametrize("slip", [{"required": "false"}, {"scenario_hash": 5}])
def test_a_malformed_entry_is_refused_as_the_commands_refuse_it(slip):
    with pytest.raises(ValueError, match="the entry 'a'"):
        verify_lockstep(
            {"a": {}}, {"a": {"expected": "ask", **slip}}, oracle_declared_corpus_hash=None
        )
