"""The pure checks, on small models, for cases that are laborious to stage in a repo."""

import re
from datetime import date

import pytest

from skewguard import hashing
from skewguard.checks import (
    acceptance,
    differences,
    flags,
    gate,
    lockstep,
    merging,
    policy,
    results,
)
from skewguard.checks.differences import Side
from skewguard.config import Shape, Suite
from skewguard.model import CONTESTED, Command, Corpus, Hook, Manifest, Run, Waiver
from skewguard.patterns import Pattern
from skewguard.readers import config, settings
from skewguard.wording import Fixes

SUITE = Suite("s", (), (), (), Shape(), "m.json")


def corpus(pins, files=None, expected=None, severity="low"):
    paths = {id_: f"c/{id_}.json" for id_ in pins}
    return Corpus(
        pins,
        dict.fromkeys(pins, severity),
        paths,
        dict.fromkeys(pins, 1),
        expected,
        files or {},
        "blake3:c",
    )


def entry(pin="1", **fields):
    return {"severity": "low", "required": True, "expected": "ask", "scenario_hash": pin, **fields}


def manifest(entries, **fields):
    return Manifest("m.json", {"corpus_hash": "blake3:c", "expectations": entries, **fields})


def gate_config(text):
    suite = f"{{corpus: {{paths: c}}, oracle: {{manifest: m}}, gate: {{{text}}}}}"
    return (
        config.read(settings.of(f"version: 1\nsuites: {{s: {suite}}}".encode(), "c"), "")
        .suites[0]
        .gate
    )


def test_only_json_values_hash_and_a_declared_hash_may_be_padded():
    for value in (date(2027, 1, 2), {(1, 2): 3}):
        with pytest.raises(TypeError):
            hashing.canon(value)
    assert hashing.normalised(" AB\n") == "sha256:ab"


def test_a_pasted_hash_is_still_skew():
    assert not lockstep.is_skewed(corpus({"a": "1"}), manifest({"a": entry()}), SUITE)
    assert lockstep.is_skewed(corpus({"a": "2"}), manifest({"a": entry()}), SUITE)


def test_one_cause_gives_one_finding_that_says_its_direction():
    entries = {"b": entry(expected=None), "c": entry(expected="other"), "d": entry(CONTESTED)}
    now = corpus(
        dict.fromkeys("abcd", "2"), {"new": "1", "edited": "2"}, dict.fromkeys("abcd", "ask")
    )
    found = lockstep.check(
        now, manifest(entries, files={"edited": "1", "gone": "1"}), SUITE, "", Fixes()
    )
    assert [
        (finding.message, finding.fix.removeprefix("skewguard sync ")) for finding in found
    ] == [
        ("a is in the corpus and not in m.json", "a"),
        ("b has an empty expectation in m.json", "b --expect VALUE"),
        ("c expects something else (corpus: ask, oracle: other)", "c"),
        ("d was changed on both sides of a merge", "d"),
        ("edited differs from its pin", "edited"),
        ("gone is pinned by the oracle and is gone from the corpus", "gone"),
        ("new has no pin", "new"),
    ]


def test_a_long_fix_names_the_deepest_folders_and_keeps_its_ids():
    files = {"top": "1", **{f"f/deep/{n}": "1" for n in range(50)}}
    now, empty = corpus({"x/y/z": "1"}, files), manifest({}, files={})
    assert (
        lockstep.sync_command(now, empty, SUITE, "", Fixes(), [])
        == "skewguard sync f/deep top x/y/z"
    )
    flat = corpus({}, {str(n): "1" for n in range(50)})
    assert lockstep.sync_command(flat, empty, SUITE, "", Fixes(), []) == "skewguard sync ."


def test_accepting_says_what_it_did():
    before = manifest(
        {"kept": entry(), "filled": entry(expected=None), "unpinned": entry(None), "gone": entry()}
    )
    now = corpus({"kept": "2", "filled": "2", "unpinned": "1", "new": "1"})
    done = acceptance.accept(now, before, Shape(), {*now.pins, "gone"}, (), "allow")
    assert done[1:] == (["new"], ["filled", "kept", "unpinned"], ["kept"], ["gone"], [])


@pytest.mark.parametrize(("shape", "severity"), [(Shape(), "LOW"), (Shape(severity=None), None)])
def test_accepting_what_agrees_changes_nothing(shape, severity):
    before = manifest({"a": entry()}, corpus_hash="BLAKE3:C")
    done = acceptance.accept(
        corpus({"a": "1"}, None, {"a": "ask"}, severity), before, shape, ["a"], (), None
    )
    assert done.manifest == before and not done.updated


def test_merging_a_deletion_a_new_pin_and_the_teams_fields():
    base = {"expectations": {"a": entry()}, "built": 0}
    ours = {"expectations": {"a": entry("2")}, "built": 1, "files": {"x": "1"}}
    theirs = {"expectations": {}, "built": 2, "files": {"x": "2", "y": "1"}}
    assert merging.merge(base, theirs, ours).fields["expectations"] == {"a": entry(CONTESTED)}
    assert merging.merge(base, ours, theirs) == (
        {"expectations": {"a": entry(CONTESTED)}, "built": 1, "files": {"x": CONTESTED, "y": "1"}},
        ["a"],
        ["built"],
    )


def command(role, job="j", **fields):
    return Command("ci", 1, job, "text", "text", role, None, True, None, (), ())._replace(**fields)


@pytest.mark.parametrize(
    ("commands", "rules"),
    [
        ([command("scorer", masked_by="x"), command("gate")], []),
        ([command("scorer", masked_by="x"), command("check")], ["gate-masked"]),
        ([command("gate"), command("scorer", masked_by="x")], ["gate-masked"]),
        ([command("scorer", masked_by="x"), command("gate", "k")], ["gate-masked"]),
        ([command("other", masked_by="x", opt_out_line=1)], ["unwaived-flag"]),
    ],
)
def test_only_a_later_gate_excuses_a_masked_scorer(commands, rules):
    assert [opt_out.rule for opt_out in flags.opt_outs(commands)] == rules


def test_a_waiver_for_one_rule_is_used_before_one_for_any():
    waivers = [Waiver("ci", "j", "text", rule, "why", None) for rule in (None, "unwaived-flag")]
    review = flags.review([command("gate", opt_out_line=1, masked_by="x")], waivers, "2027-01-02")
    assert not review.unwaived and not review.unmatched


def run(name, attempts=1, **fields):
    return Run(
        name, [(name, "1", "pass", None)], {"blake3:c"}, {"blake3:o"}, attempts=attempts, **fields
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
    gate.check_severities(settings, unlabelled, "c")
    assert gate.score([run("a")], unlabelled, settings).ok


def test_repinned_means_accepted_with_the_same_expectation():
    own = {"severity": "low", "policy": "p"}
    old = Side(
        corpus(dict.fromkeys("abcde", "1"), {"f": "1", "g": "1"}),
        manifest(dict.fromkeys("abce", own)),
        {},
    )
    entries = {
        "a": {**own, "scenario_hash": "2"},
        "b": {**own, "scenario_hash": "1"},
        "d": own,
        "e": {**own, "policy": "q"},
    }
    found = differences.between(
        old,
        Side(
            corpus(dict.fromkeys("abcde", "2"), {"f": "1", "g": "2"}), manifest(entries), {"h": "1"}
        ),
    )
    assert (found.repinned, found.expectations_changed, found.files_changed) == (
        ["a"],
        ["e"],
        ["g", "h"],
    )


@pytest.mark.parametrize(
    ("old", "new", "is_narrower"),
    [
        (["c/*.json"], ["c/*.json"], False),
        (["c/d"], ["c"], False),
        (["c/d/a.json"], ["c/d/*.json"], False),
        (["c/d"], ["c/*"], True),
        (["c/d"], ["c/d/a.json", "other"], True),
    ],
)
def test_narrower_paths(old, new, is_narrower):
    before, after = (SUITE._replace(paths=tuple(map(Pattern, paths))) for paths in (old, new))
    assert (
        bool(list(policy.suite_loosened(before, after, ["c/a.json", "c/d/a.json"]))) == is_narrower
    )


def test_a_gate_that_comes_or_goes_and_an_entry_that_was_never_required():
    gated = SUITE._replace(gate=gate_config(""))
    assert list(policy.suite_loosened(SUITE, gated, [])) == []
    assert list(policy.suite_loosened(gated, SUITE, [])) == ["gate is no longer set"]
    side = Side(corpus({}), manifest({"a": entry(required=False)}), {})
    assert policy.no_longer_required(side, side) == []


def test_a_hook_is_loosened_only_if_no_copy_of_it_still_runs():
    always = Hook("h", 1, frozenset(), True, (), ())
    filtered = always._replace(always_run=False)
    hidden = filtered._replace(filters=((re.compile("^$"), re.compile("^$")),))
    for old, new in (
        (always, [always, hidden]),
        (filtered, [filtered, hidden]),
        (filtered, [hidden._replace(always_run=True)]),
        (hidden, [hidden]),
    ):
        assert list(policy.hooks_loosened([old], new, "config")) == []
