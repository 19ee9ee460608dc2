"""The cache knows its own build by the source of all that can shape a cached value."""

import pytest

from skewguard.repo.cache import ABOVE_THE_CACHE
from support.repos import PROJECT


@pytest.mark.parametrize("folder", ABOVE_THE_CACHE)
def test_a_folder_that_the_build_leaves_out_caches_nothing(folder):
    sources = list((PROJECT / "hooks/skewguard" / folder).rglob("*.py"))
    assert sources
    assert [path.name for path in sources if ".map(" in path.read_text()] == []
