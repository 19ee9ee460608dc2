"""The bounds hold their 95%, by exact sums where that is feasible and else by seeded trials."""

import random
from collections import Counter
from math import comb

import pytest

from skewguard.gate import intervals
from skewguard.gate.tallies import Tally


@pytest.mark.parametrize("attempts", [1, 5, 20, 300])
@pytest.mark.parametrize("rate", [0.5, 0.8, 0.95, 0.995])
def test_a_rate_at_its_limit_passes_at_most_one_time_in_twenty(attempts, rate):
    wrong = Counter()
    for failed in range(attempts + 1):
        status = intervals.at_least(intervals.rate({Tally(failed, attempts): 1}), rate)
        wrong[status] += comb(attempts, failed) * (1 - rate) ** failed * rate ** (attempts - failed)
    assert wrong["PASS"] <= 0.05 and wrong["FAIL"] <= 0.05


def test_many_attempts_at_one_scenario_do_not_vouch_for_another():
    assert intervals.rate({Tally(0, 1): 1, Tally(0, 10_000): 1})[1] < 0.6


@pytest.mark.parametrize("attempts", [(1, 1), (5, 5), (2, 20), (20, 2), (20, 5), (4, 1)])
def test_a_drop_at_its_limit_seldom_passes(attempts):
    rng = random.Random(1)

    def record(rate, made):
        return Tally(sum(rng.random() >= rate for _ in range(made)), made)

    def status():
        rates = [(1, 0.8)] * 10 + [(0.7, 0.7)] * 10 + [(1, 1)] * 20
        pairs = Counter(tuple(map(record, pair, attempts)) for pair in rates)
        return intervals.at_most(intervals.drop(pairs), 0.05)

    assert sum(status() == "PASS" for _ in range(300)) <= 15


@pytest.mark.parametrize("attempts", [[1], [2], [5], [1, 2, 5, 8]])
def test_a_rate_at_its_limit_seldom_passes_however_often_one_looks(attempts):
    rng, chances = random.Random(2), [0.9, 0.7, 0.5, 1] * 6
    limit = sum(chances) / len(chances)

    def ever_passes():
        failed = [0] * len(chances)
        for looks in range(1, 31):
            tallies = Counter()
            for position, chance in enumerate(chances):
                made = attempts[position % len(attempts)]
                failed[position] += sum(rng.random() >= chance for _ in range(made))
                tallies[Tally(failed[position], made * looks, looks)] += 1
            if (status := intervals.at_least(intervals.rate(tallies), limit)) != "INCONCLUSIVE":
                return status == "PASS"
        return False

    assert sum(ever_passes() for _ in range(200)) < 10


def test_several_breaks_do_not_hide_each_other():
    steady, noisy, broken = (
        (Tally(0, 5), Tally(0, 5)),
        (Tally(2, 5), Tally(3, 5)),
        (Tally(0, 5), Tally(5, 5)),
    )
    for breaks in (1, 20):
        assert intervals.worse({steady: 5000, noisy: 3, broken: breaks}) == {broken}
    assert not intervals.worse(
        {steady: 5, (Tally(0, 1), Tally(1, 1)): 3, (Tally(5, 5), Tally(0, 5)): 1}
    )
