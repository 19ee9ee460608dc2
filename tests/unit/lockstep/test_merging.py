from skewguard.lockstep import merging
from skewguard.lockstep.manifest import CONTESTED
from support.models import entry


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
