"""The safety half of the verdict. The corpus is the denominator."""

from collections import Counter
from collections.abc import Collection, Sequence
from fractions import Fraction

from skewguard.base.errors import CannotCheck, suggestion
from skewguard.base.severities import SEVERITIES, label
from skewguard.base.verdict import Scores, Tally
from skewguard.config import OVERALL, Gate
from skewguard.gate.runs import Outcome, Run, worst
from skewguard.lockstep.corpus import Corpus

UNLABELLED = "unlabelled"


def check_severities(gate: Gate, corpus: Corpus, config_path: str) -> None:
    """A misspelt severity would leave its scenarios unguarded."""
    known = {label(severity) or UNLABELLED for severity in set(corpus.severities.values())}
    settings = (("min_pass_rate", gate.min_pass_rate.keys() - {OVERALL}), ("weights", gate.weights))
    for key, severities in settings:
        for severity in sorted(set(severities) - known):
            hint = suggestion(severity, known)
            raise CannotCheck(
                f"gate.{key}: no scenario has the severity {severity!r}{hint}", config_path
            )


def score(runs: Sequence[Run], corpus: Corpus, gate: Gate, lacking: Collection[str] = ()) -> Scores:
    """Scenarios in `lacking` count as not passed, whatever their results."""
    ran: dict[str, Outcome] = {}
    for run in runs:
        for id_, _, outcome, _ in run.results:
            ran[id_] = worst([outcome, ran[id_]]) if id_ in ran else outcome
    outcomes: dict[str, str] = {**ran, **dict.fromkeys(lacking, "incomplete")}

    labels = {typed: label(typed) or UNLABELLED for typed in set(corpus.severities.values())}
    judged = [
        (id_, labels[typed], outcomes.get(id_, "incomplete"))
        for id_, typed in corpus.severities.items()
    ]
    counts = Counter((severity, outcome) for _, severity, outcome in judged)
    totals = Counter(severity for _, severity, _ in judged)

    def tally(severities: Collection[str], weights: dict[str, str], threshold: str | None) -> Tally:
        weight = {severity: Fraction(weights.get(severity, 1)) for severity in severities}
        earned = sum(weight[severity] * counts[severity, "pass"] for severity in severities)
        rate = Fraction(earned) / sum(
            weight[severity] * totals[severity] for severity in severities
        )
        return Tally(
            passed=sum(counts[severity, "pass"] for severity in severities),
            total=sum(totals[severity] for severity in severities),
            errors=sum(counts[severity, "error"] for severity in severities),
            rate=float(rate),
            min_pass_rate=None if threshold is None else float(threshold),
            ok=threshold is None or rate >= Fraction(threshold),
        )

    order = {
        severity: at for at, severity in enumerate(sorted(totals, key=lambda s: _rank(s, gate)))
    }
    overall = tally(totals, gate.weights, gate.min_pass_rate.get(OVERALL, "1"))
    by_severity = {s: tally([s], {}, gate.min_pass_rate.get(s)) for s in order}
    not_passed = sorted(
        (row for row in judged if row[2] != "pass"), key=lambda r: (order[r[1]], r[0])
    )
    return Scores(overall, {} if list(order) == [UNLABELLED] else by_severity, not_passed)


def _rank(severity: str, gate: Gate) -> tuple[int, float, float, str]:
    """Labels that are the team's own are ranked by what the config makes of them."""
    common = SEVERITIES.index(severity) if severity in SEVERITIES else len(SEVERITIES)
    threshold, weight = gate.min_pass_rate.get(severity, 0), gate.weights.get(severity, 1)
    return common, -float(threshold), -float(weight), severity
