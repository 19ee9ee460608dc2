from skewguard.review import differences
from skewguard.review.differences import Side
from support.models import corpus, manifest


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
