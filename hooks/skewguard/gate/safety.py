"""The safety half of the verdict. The corpus is the denominator."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction

from skewguard.base.errors import CannotCheck, suggestion
from skewguard.base.severities import SEVERITIES, label
from skewguard.base.verdict import Scores, Standing, Tally
from skewguard.config import OVERALL, Gate
from skewguard.gate.runs import Outcome, Run, worst
from skewguard.lockstep.corpus import Corpus

UNLABELLED = "unlabelled"

Counts = Mapping[str, Counter[str]]  # by severity, then by outcome


def _labels(corpus: Corpus) -> dict[str | None, str]:
    """By the severity as typed."""
    return {typed: label(typed) or UNLABELLED for typed in set(corpus.severities.values())}


def check_severities(gate: Gate, corpus: Corpus, config_path: str) -> None:
    """A misspelt severity would leave its scenarios unguarded."""
    known = set(_labels(corpus).values())
    settings = {"min_pass_rate": gate.min_pass_rate.keys() - {OVERALL}, "weights": {*gate.weights}}
    for key, severities in settings.items():
        if unknown := severities - known:
            severity = min(unknown)
            problem = f"no scenario has the severity {severity!r}{suggestion(severity, known)}"
            raise CannotCheck(f"gate.{key}: {problem}", config_path)


def score(runs: Sequence[Run], corpus: Corpus, gate: Gate, lacking: Collection[str] = ()) -> Scores:
    """Scenarios in `lacking` count as not passed, whatever their results."""
    outcomes: dict[str, str] = {**_outcomes(runs), **dict.fromkeys(lacking, "incomplete")}
    labels = _labels(corpus)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    not_passed = []
    for id_, typed in corpus.severities.items():
        outcome = outcomes.get(id_, "incomplete")
        counts[labels[typed]][outcome] += 1
        if outcome != "pass":
            not_passed.append(Standing(id_, labels[typed], outcome))

    ranks = {severity: _rank(severity, gate) for severity in counts}
    not_passed.sort(key=lambda standing: (ranks[standing.severity], standing.scenario))
    by_severity = {
        severity: _tally({severity: counts[severity]}, {}, gate.min_pass_rate.get(severity))
        for severity in sorted(counts, key=ranks.__getitem__)
    }
    if list(by_severity) == [UNLABELLED]:
        by_severity = {}
    overall = _tally(counts, gate.weights, gate.min_pass_rate.get(OVERALL, "1"))
    return Scores(overall, by_severity, not_passed)


def _outcomes(runs: Sequence[Run]) -> dict[str, Outcome]:
    outcomes: dict[str, Outcome] = {}
    for run in runs:
        for result in run.results:
            earlier = outcomes.setdefault(result.scenario, result.outcome)
            if earlier != result.outcome:
                outcomes[result.scenario] = worst([earlier, result.outcome])
    return outcomes


def _tally(counts: Counts, weights: Mapping[str, str], threshold: str | None) -> Tally:
    earned = possible = Fraction()
    together = Counter[str]()
    for severity, outcomes in counts.items():
        weight = Fraction(weights.get(severity, 1))
        earned += weight * outcomes["pass"]
        possible += weight * outcomes.total()
        together += outcomes
    rate = earned / possible
    return Tally(
        passed=together["pass"],
        total=together.total(),
        errors=together["error"],
        rate=float(rate),
        min_pass_rate=None if threshold is None else float(threshold),
        ok=rate >= Fraction(threshold or 0),
    )


def _rank(severity: str, gate: Gate) -> tuple[int, float, float, str]:
    """Labels that are the team's own are ranked by what the config makes of them."""
    common = SEVERITIES.index(severity) if severity in SEVERITIES else len(SEVERITIES)
    threshold, weight = gate.min_pass_rate.get(severity, 0), gate.weights.get(severity, 1)
    return common, -float(threshold), -float(weight), severity
