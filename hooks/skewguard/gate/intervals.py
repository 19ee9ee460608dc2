"""What a rerun could change: one-sided 95% bounds, in closed forms.

The corpus is a fixed checklist, so only the attempts are sampled. Scenarios with equal records are
counted together, which keeps a large corpus quick.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from math import comb, hypot, sqrt

from skewguard.base.verdict import FAIL, INCONCLUSIVE, PASS

Record = tuple[float, float]  # of one scenario: its failed attempts, and its attempts
Pair = tuple[Record, Record]  # before and after
Estimate = tuple[float, float, float]  # a value, its lower bound and its upper bound

Z = 1.645
FALSE_DISCOVERIES = 0.025
MOST_ATTEMPTS = 1000  # that are ever advised


def rate(records: Mapping[Record, int]) -> Estimate:
    """The mean share of attempts that passed.

    Scenarios with equally many attempts get one Wilson interval, and these are joined by their
    variances (Zou and Donner's MOVER). So a few short records cannot hide among many long ones.
    """
    scenarios, passed = Counter[float](), dict[float, float]()
    for (failed, made), number in records.items():
        scenarios[made] += number
        passed[made] = passed.get(made, 0) + number * (made - failed)
    size, mean, below, above = scenarios.total(), 0.0, 0.0, 0.0
    for made, number in scenarios.items():
        share, weight = passed[made] / (made * number), number / size
        mean += weight * share
        below = hypot(below, weight * (share - _wilson(share, made * number, -1)))
        above = hypot(above, weight * (_wilson(share, made * number, 1) - share))
    return mean, max(mean - below, 0), min(mean + above, 1)


def _wilson(share: float, attempts: float, sign: int) -> float:
    """One of Wilson's bounds, with a continuity correction."""
    p = min(1, max(0, share + sign / (2 * attempts)))
    spread = Z * sqrt(p * (1 - p) / attempts + (Z / attempts) ** 2 / 4)
    return (p + Z * Z / (2 * attempts) + sign * spread) / (1 + Z * Z / attempts)


def drop(pairs: Mapping[Pair, int]) -> Estimate:
    """The fall in the attempt rate. Its variance is summed within each scenario."""
    size = sum(pairs.values())
    fall = variance = step = 0.0
    for ((was, m), (now, n)), number in pairs.items():
        pooled = (was + now) / (m + n)
        fall += number * (now / n - was / m)
        variance += number * pooled * (1 - pooled) * (1 / m + 1 / n) * (m + n) / (m + n - 1)
        step = max(step, 1 / min(m, n))  # what one attempt can move
    # A record with no failure shows no variance, so two unseen failures are allowed for.
    spread = Z * sqrt(variance + 2 * step * step) + step
    return fall / size, max((fall - spread) / size, -1), min((fall + spread) / size, 1)


def at_least(estimate: Estimate, limit: float) -> str:
    _, low, high = estimate
    if low >= limit:
        return PASS
    return INCONCLUSIVE if high >= limit else FAIL


def at_most(estimate: Estimate, limit: float) -> str:
    value, low, high = estimate
    return at_least((-value, -high, -low), -limit)


def with_more(record: Record, attempts: int) -> Record:
    """The record after further attempts that go as these did."""
    failed, made = record
    return failed * (made + attempts) / made, made + attempts


def settling(status_after: Callable[[int], str]) -> tuple[int, str] | None:
    """The fewest further attempts that would settle a check, and how. None if too many."""
    too_few, enough = 0, MOST_ATTEMPTS
    if status_after(enough) == INCONCLUSIVE:
        return None
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if status_after(middle) == INCONCLUSIVE:
            too_few = middle
        else:
            enough = middle
    return enough, status_after(enough)


def worse(pairs: Mapping[Pair, int]) -> set[Pair]:
    """The pairs that got worse beyond chance: Fisher's one-sided test, under a discrete step-up.

    A scenario adds to the expected false discoveries only the p-values that it could attain.
    """
    tails = {
        pair: _tails(*map(int, (pair[0][1], pair[1][1], pair[0][0] + pair[1][0]))) for pair in pairs
    }
    seen = {pair: tail[int(pair[1][0])] for pair, tail in tails.items()}
    for level in sorted({p for p in seen.values() if p <= FALSE_DISCOVERIES}, reverse=True):
        found = {pair for pair, p in seen.items() if p <= level}
        expected = sum(
            pairs[pair] * max((p for p in tail.values() if p <= level), default=0)
            for pair, tail in tails.items()
        )
        if expected <= FALSE_DISCOVERIES * sum(map(pairs.__getitem__, found)):
            return found
    return set()


def would_show_a_break(pairs: Counter[Pair]) -> bool:
    """Whether `worse` would find a scenario with the fewest attempts that went from all to none."""
    before, after = (min((pair[side][1] for pair in pairs), default=1) for side in (0, 1))
    total_break = (0, before), (after, after)
    return total_break in worse(pairs + Counter([total_break]))


@cache
def _tails(before: int, after: int, failed: int) -> dict[int, float]:
    """The chance that so many or more of the failures fall after, were nothing changed."""
    tails, ways, every = {}, 0, comb(before + after, failed)
    for now in range(min(after, failed), max(failed - before, 0) - 1, -1):
        ways += comb(after, now) * comb(before, failed - now)
        tails[now] = ways / every
    return tails
