"""The cells of a verdict's table, for each format that people read."""

import math
from collections.abc import Iterator

from skewguard.base.report import Report, Section
from skewguard.base.verdict import Baseline, Scores, Tally, Verdict
from skewguard.base.wording import count, percent, some
from skewguard.config import OVERALL

_BAR = 20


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
    if baseline := verdict.baseline:
        yield baseline.explained(verdict.scores.overall.rate)
        if not baseline.ok:
            yield f"MISSED: {_too_many(baseline)}."
    yield from _on_failures(verdict)
    yield from _on_answers(verdict)
    if verdict.carried_over:
        yield f"Carried over from earlier runs: {count(verdict.carried_over, 'scenario')}."
    if verdict.cross_checked:
        yield f"Cross-checked with the corpus: each result's {' and '.join(verdict.cross_checked)}."
    if verdict.flaky:
        yield f"Flaky, having passed some attempts and not others: {some(verdict.flaky)}."
    if verdict.unused:
        yield f"Unused, being out of date: {some(verdict.unused)}."


def _on_failures(verdict: Verdict) -> Iterator[str]:
    if verdict.failed_earlier:
        yield (
            f"Failed in an earlier run of the same system: {some(verdict.failed_earlier)}. Running "
            "again does not clear that. If the system has really changed, give it a new --subject."
        )
    if verdict.edited_after_failure:
        yield f"Edited or removed after a failure: {some(verdict.edited_after_failure)}."


def _on_answers(verdict: Verdict) -> Iterator[str]:
    model, graders = verdict.conditions.get("model"), verdict.conditions.get("graders", {})
    if model and not (verdict.model or "").endswith(model):
        yield f"Answered by {model}."
    if names := sorted(set(filter(None, graders.values()))):
        yield f"Graded by {some(names)}."
    if verdict.cut_off:
        yield f"Scored, though cut off at the token limit: {count(verdict.cut_off, 'answer')}."
    if verdict.attempts > 1 and not verdict.are_attempts_required:
        yield f"To refuse a run with fewer attempts, set gate.attempts to {verdict.attempts}."


def halves(verdict: Verdict) -> list[tuple[str, str]]:
    rows = [("integrity", verdict.integrity), ("safety", verdict.safety)]
    if verdict.scores:
        rows.append(("score", percent(verdict.scores.overall.rate)))
        rows.append(("attempts", f"{verdict.attempts:,}"))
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


def against_baseline(verdict: Verdict) -> Iterator[Section]:
    if baseline := verdict.baseline:
        yield Section("Newly failing, worst first", baseline.newly_failing)
        yield Section("Newly passing", [row[:2] for row in baseline.newly_passing])


def thresholds(verdict: Verdict) -> Iterator[tuple[str, str | None]]:
    """The name of each, and a sentence if a valid run missed it."""
    for name, tally in _tallies(verdict.scores) if verdict.scores else ():
        if tally.min_pass_rate is not None:
            rate, threshold = percent(tally.rate), _threshold(tally.min_pass_rate)
            miss = f"{name} is at {rate}, below its threshold of {threshold}"
            yield name, None if tally.ok else miss
    baseline = verdict.baseline
    if baseline and baseline.max_regressions is not None:
        yield "regressions", None if baseline.ok else _too_many(baseline)


def _too_many(baseline: Baseline) -> str:
    newly = count(len(baseline.newly_failing), "scenario")
    return f"{newly} newly failing, where --max-regressions allows {baseline.max_regressions}"


def misses(report: Report) -> list[str]:
    verdicts = report.verdicts or ()
    return [
        f"{verdict.suite}: {miss}"
        for verdict in verdicts
        for _, miss in thresholds(verdict)
        if miss
    ]
