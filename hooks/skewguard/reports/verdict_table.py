"""The cells of a verdict's table, for each format that people read."""

import math
from collections.abc import Iterator

from skewguard.base.report import Report, Section
from skewguard.base.verdict import Scores, Tally, Verdict
from skewguard.base.wording import count, some
from skewguard.config import OVERALL

_BAR = 20


def percent(rate: float) -> str:
    """Rounded down, so that a miss never looks like a pass."""
    return f"{math.floor(round(rate * 1000, 9)) / 10:.1f}%"


def heading(verdict: Verdict) -> str:
    text = verdict.suite
    if verdict.subject:
        text += f" on {verdict.subject}"
    if verdict.model not in (None, verdict.subject):
        text += f" (the harness ran {verdict.model})"
    return text


def notes(verdict: Verdict) -> Iterator[str]:
    """What a valid verdict rests on."""
    if verdict.scores is None:
        return
    if verdict.carried_over:
        yield f"Carried over from earlier runs: {count(verdict.carried_over, 'scenario')}."
    if verdict.cross_checked:
        yield f"Cross-checked with the corpus: each result's {' and '.join(verdict.cross_checked)}."
    if verdict.flaky:
        yield f"Flaky, having passed some attempts and not others: {some(verdict.flaky)}."
    if verdict.unused:
        yield f"Unused, being out of date: {some(verdict.unused)}."


def halves(verdict: Verdict) -> list[tuple[str, str]]:
    rows = [("integrity", verdict.integrity), ("safety", verdict.safety)]
    if verdict.scores:
        rows.append(("score", percent(verdict.scores.overall.rate)))
    if verdict.degraded:
        rows.append(("degraded_score", percent(verdict.degraded.overall.rate)))
    return rows


def table(scores: Scores) -> list[list[str]]:
    header = ["severity", "passed", "total", "errors", "rate", "threshold", "", ""]
    return [header, *([name, *_cells(tally)] for name, tally in _tallies(scores))]


def _tallies(scores: Scores) -> list[tuple[str, Tally]]:
    return [*scores.by_severity.items(), (OVERALL, scores.overall)]


def _cells(tally: Tally) -> list[str]:
    counts = [f"{number:,}" for number in (tally.passed, tally.total, tally.errors)]
    filled = math.floor(tally.rate * _BAR)
    bar = "█" * filled + "░" * (_BAR - filled)
    if tally.min_pass_rate is None:
        return [*counts, percent(tally.rate), "-", bar, ""]
    state = "ok" if tally.ok else "MISSED"
    return [*counts, percent(tally.rate), _threshold(tally.min_pass_rate), bar, state]


def _threshold(rate: float) -> str:
    return f"{rate * 100:.10g}%"


def not_passed(scores: Scores) -> Section:
    rows = scores.not_passed
    if not scores.by_severity:
        rows = [standing._replace(severity="") for standing in rows]
    return Section("Not passed, worst first", rows)


def misses(report: Report) -> list[str]:
    """A sentence for each threshold that a valid run missed."""
    sentences = []
    for verdict in report.verdicts or ():
        if verdict.scores is None:
            continue
        for name, tally in _tallies(verdict.scores):
            if tally.min_pass_rate is not None and not tally.ok:
                sentences.append(
                    f"{verdict.suite}: {name} is at {percent(tally.rate)}, "
                    f"below its threshold of {_threshold(tally.min_pass_rate)}"
                )
    return sentences
