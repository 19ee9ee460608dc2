import os

import pytest

from skewguard.base import parallel

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="nothing is shared without fork")


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(parallel, "_cores", lambda: 3)
    monkeypatch.setattr(parallel, "_sharing", False)


@pytest.mark.parametrize("piecemeal", [False, True])
@pytest.mark.parametrize("number", [4, 7, 257, 1000])
def test_each_item_is_done_once_and_in_order(number, piecemeal):
    def work(share):
        return [(item, os.getpid()) for item in share]

    done = parallel.map_shares(work, range(number), 1, piecemeal=piecemeal)
    items, pids = zip(*done, strict=True)
    assert items == tuple(range(number)) and len(set(pids)) > 1


@pytest.mark.parametrize("first", [0, 1, 2, 50])
def test_the_first_error_is_raised_whoever_met_it(first):
    def work(share):
        if share[-1] >= first:
            raise ValueError(share[-1])
        return list(share)

    with pytest.raises(ValueError, match=f"^{first}$"):
        parallel.map_shares(work, range(100), 1, piecemeal=True)


def test_work_aside_gives_its_value_and_ends_before_we_go_on(tmp_path):
    with parallel.aside(os.getpid, (tmp_path / "after").touch) as result:
        assert result() not in (None, os.getpid())
    assert (tmp_path / "after").exists()
    with parallel.aside(lambda: 1 / 0, (tmp_path / "failed").touch) as result:
        assert result() is None
    assert not (tmp_path / "failed").exists()


def test_nothing_is_put_aside_in_a_process_that_is_not_ours():
    parallel.forbid()
    with parallel.aside(os.getpid, lambda: None) as result:
        assert result() is None
