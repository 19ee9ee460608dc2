from skewguard.base.wording import Fixes
from skewguard.lockstep import skew, sync_fix
from skewguard.lockstep.manifest import CONTESTED
from support.models import SUITE, corpus, entry, manifest


def test_a_pasted_hash_is_still_skew():
    assert not skew.is_skewed(corpus({"a": "1"}), manifest({"a": entry()}), SUITE)
    assert skew.is_skewed(corpus({"a": "2"}), manifest({"a": entry()}), SUITE)


def test_one_cause_gives_one_finding_that_says_its_direction():
    entries = {"b": entry(expected=None), "c": entry(expected="other"), "d": entry(CONTESTED)}
    now = corpus(
        dict.fromkeys("abcd", "2"), {"new": "1", "edited": "2"}, dict.fromkeys("abcd", "ask")
    )
    found = skew.check(
        now, manifest(entries, files={"edited": "1", "gone": "1"}), SUITE, "", Fixes()
    )
    assert [
        (finding.message, finding.fix.removeprefix("skewguard sync ")) for finding in found
    ] == [
        ("a is in the corpus and not in m.json", "a"),
        ("b has an empty expectation in m.json", "b --expect VALUE"),
        ("c expects something else (corpus: ask, oracle: other)", "c"),
        ("d was changed on both sides of a merge", "d"),
        ("edited differs from its hash in the oracle", "edited"),
        ("gone is listed by the oracle and is gone from the corpus", "gone"),
        ("new has no hash in the oracle", "new"),
    ]


def test_a_long_fix_names_the_deepest_folders_and_keeps_its_ids():
    files = {"top": "1", **{f"f/deep/{n}": "1" for n in range(50)}}
    now, empty = corpus({"x/y/z": "1"}, files), manifest({}, files={})
    assert sync_fix.for_all(now, empty, SUITE, "", Fixes(), []) == "skewguard sync f/deep top x/y/z"
    flat = corpus({}, {str(n): "1" for n in range(50)})
    assert sync_fix.for_all(flat, empty, SUITE, "", Fixes(), []) == "skewguard sync ."
