import pytest

from skewguard.base.patterns import Pattern


@pytest.mark.parametrize(
    ("glob", "link", "is_reached"),
    [
        ("c/*/data/*.json", "c/one", True),
        ("c/*/data/*.json", "c/one/data", True),
        ("c/*/data/*.json", "c/one/notes", False),
        ("c/**/a.json", "c/one/notes/deep", True),
        ("c/*.json", "d", False),
    ],
)
def test_a_glob_reaches_only_the_links_on_its_way(glob, link, is_reached):
    assert Pattern(glob).may_reach(link) == is_reached
