"""The safety half of the verdict: each requirement, with the corpus as the denominator."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from fractions import Fraction

from skewguard.base.errors import CannotCheck, suggestion
from skewguard.base.findings import Finding
from skewguard.base.severities import UNLABELLED, label, near_miss, rank
from skewguard.base.verdict import Scores, Standing, Tally
from skewguard.base.wording import brief, is_label
from skewguard.config import OVERALL, Suite
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.skew import described, severity_findings

_AS_SHOWN = {"failed-error": "error"}

Severities = Mapping[str, str | None]  # by scenario, as typed
Counts = Mapping[str, Counter[str]]  # by severity, then by outcome


def _labels(severities: Severities) -> dict[str | None, str]:
    """By the severity as typed."""
    return {typed: label(typed) or UNLABELLED for typed in set(severities.values())}


def check_settings(suite: Suite, corpus: Corpus, config_path: str) -> None:
    """Refuses a misspelt threshold, which would leave its scenarios unguarded."""
    gate = suite.requirements
    known = set(_labels(corpus.severities).values())
    settings = {"min_pass_rate": gate.min_pass_rate.keys() - {OVERALL}, "weights": {*gate.weights}}
    for key, severities in settings.items():
        if unknown := severities - known:
            severity = min(unknown)
            hint = suggestion(severity, filter(is_label, known))
            raise CannotCheck(
                f"gate.{key}: no scenario has the severity {severity!r}{hint}", config_path
            )


def unknown_severities(suite: Suite, corpus: Corpus) -> list[Finding]:
    """Finds labels that would escape every threshold, unless `corpus.severities` sees to that."""
    gate = suite.requirements
    guarded = gate.min_pass_rate.keys() - {OVERALL}
    if suite.severities or not guarded:
        return []
    problems: dict[str | None, str] = {}
    for typed, severity in _labels(corpus.severities).items():
        if severity in guarded or severity in gate.weights:
            continue
        if typed is None:
            problems[typed] = "has no severity, so no threshold by severity holds for it"
        elif meant := near_miss(severity, guarded):
            problems[typed] = f"has {described(typed)}, which escapes the threshold for {meant!r}"
    return severity_findings(corpus, suite, problems)


def score(outcomes: Mapping[str, str], severities: Severities, suite: Suite) -> Scores:
    """Scores the scenarios in `severities`. One without an outcome has not passed."""
    gate, labels = suite.requirements, _shown_labels(severities, suite)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    not_passed = []
    for id_, typed in severities.items():
        outcome = outcomes.get(id_, "incomplete")
        if outcome != "pass":
            outcome = _AS_SHOWN.get(outcome, outcome)
            not_passed.append(Standing(id_, labels[typed], outcome))
        counts[labels[typed]][outcome] += 1

    ranks = {severity: _rank(severity, suite) for severity in counts}
    not_passed.sort(key=lambda standing: (ranks[standing.severity], standing.scenario))
    by_severity = {
        severity: _tally({severity: counts[severity]}, {}, gate.min_pass_rate.get(severity))
        for severity in sorted(counts, key=ranks.__getitem__)
    }
    if list(by_severity) == [UNLABELLED]:
        by_severity = {}
    overall = _tally(counts, gate.weights, gate.min_pass_rate.get(OVERALL, "1"))
    return Scores(overall, by_severity, not_passed)


def _shown_labels(severities: Severities, suite: Suite) -> dict[str | None, str]:
    """A sentence in a severity's place may be scenario text, unless the config has it too."""
    configured = {*suite.severities, *suite.requirements.min_pass_rate, *suite.requirements.weights}
    return {
        typed: severity if severity in configured else brief(severity)
        for typed, severity in _labels(severities).items()
    }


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


def _rank(severity: str, suite: Suite) -> tuple[int, float, float, str]:
    """Labels that no list ranks go by what the gate makes of them."""
    gate = suite.requirements
    threshold, weight = gate.min_pass_rate.get(severity, 0), gate.weights.get(severity, 1)
    return rank(severity, suite.severities), -float(threshold), -float(weight), severity
