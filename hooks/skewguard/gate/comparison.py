"""How much of a move in the score is the model's, and how much the corpus's."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from skewguard.base.hashing import canon
from skewguard.base.verdict import Baseline, Scores
from skewguard.config import Gate, Suite
from skewguard.gate import safety
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.manifest import Manifest, expectation


class Earlier(NamedTuple):
    score: float
    outcomes: Mapping[str, str]  # of the comparable scenarios alone


def comparable(old: tuple[Corpus, Manifest], new: tuple[Corpus, Manifest]) -> list[str]:
    """The scenarios with the same pin and the same expectation in both."""
    (old_corpus, old_manifest), (corpus, manifest) = old, new
    before, after = old_manifest.entries, manifest.entries

    def expects_the_same(id_: str) -> bool:
        was, now = expectation(before[id_]), expectation(after[id_])
        return was == now if isinstance(was, str) else canon(was) == canon(now)

    same = [id_ for id_, pin in corpus.pins.items() if old_corpus.pins.get(id_) == pin]
    return list(filter(expects_the_same, same))


def compare(
    earlier: Earlier, outcomes: Mapping[str, str], corpus: Corpus, suite: Suite, gate: Gate
) -> Baseline:
    if not earlier.outcomes:
        return Baseline(earlier.score, 0, [], [], None, None)
    before, after = (
        score_of(earlier.outcomes, side, corpus, suite, gate)
        for side in (earlier.outcomes, outcomes)
    )
    failed_before, failed_after = (
        {row.scenario for row in side.not_passed} for side in (before, after)
    )
    return Baseline(
        earlier.score,
        len(earlier.outcomes),
        newly_failing=[row for row in after.not_passed if row.scenario not in failed_before],
        newly_passing=[row for row in before.not_passed if row.scenario not in failed_after],
        comparable_before=before.overall.rate,
        comparable_after=after.overall.rate,
    )


def score_of(
    ids: Collection[str], outcomes: Mapping[str, str], corpus: Corpus, suite: Suite, gate: Gate
) -> Scores:
    """As if the corpus were only these, with today's severities and weights."""
    severities = {id_: corpus.severities.get(id_) for id_ in ids}
    return safety.score(outcomes, corpus._replace(severities=severities), suite, gate)
