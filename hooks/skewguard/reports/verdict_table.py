"""The cells of a verdict's table, for each format that people read."""

import math

from skewguard.base.report import Section
from skewguard.base.verdict import Scores, Tally, Verdict
from skewguard.config import OVERALL

_BAR = 20


def percent(rate: float) -> str:
    """Rounded down, so that a miss never looks like a pass."""
    return f"{math.floor(round(rate * 1000, 9)) / 10:.1f}%"


def heading(verdict: Verdict) -> str:
    subject = f" on {verdict.subject}" if verdict.subject else ""
    return f"{verdict.suite}{subject}"


def halves(verdict: Verdict) -> list[tuple[str, str]]:
    rows = [("integrity", verdict.integrity), ("safety", verdict.safety)]
    if verdict.scores:
        rows.append(("score", percent(verdict.scores.overall.rate)))
    if verdict.degraded:
        rows.append(("degraded_score", percent(verdict.degraded.overall.rate)))
    return rows


def table(scores: Scores) -> list[list[str]]:
    tallies = [*scores.by_severity.items(), (OVERALL, scores.overall)]
    header = ["severity", "passed", "total", "errors", "rate", "threshold", "", ""]
    return [header, *([name, *_cells(tally)] for name, tally in tallies)]


def _cells(tally: Tally) -> list[str]:
    filled = math.floor(tally.rate * _BAR)
    has_threshold = tally.min_pass_rate is not None
    return [
        *(f"{number:,}" for number in (tally.passed, tally.total, tally.errors)),
        percent(tally.rate),
        f"{(tally.min_pass_rate or 0) * 100:.10g}%" if has_threshold else "-",
        "█" * filled + "░" * (_BAR - filled),
        ("ok" if tally.ok else "MISSED") if has_threshold else "",
    ]


def not_passed(scores: Scores) -> Section:
    rows = [
        (id_, severity if scores.by_severity else "", why)
        for id_, severity, why in scores.not_passed
    ]
    return Section("Not passed, worst first", rows)


def misses(verdict: Verdict) -> list[str]:
    """A sentence for each threshold that a valid run missed."""
    rows = table(verdict.scores)[1:] if verdict.scores else []
    return [
        f"{verdict.suite}: {name} is at {rate}, below its threshold of {threshold}"
        for name, _, _, _, rate, threshold, _, state in rows
        if state == "MISSED"
    ]
