"""What the page says of one verdict: a card to glance at, and a panel with the scenarios."""

from collections.abc import Iterator

from skewguard.base.report import Section
from skewguard.base.verdict import PASS, Scores, Verdict
from skewguard.base.wording import count, percent, short_hash
from skewguard.reports import verdict_table
from skewguard.reports.page.markup import NUMBERS, SCENARIOS, Html, badge, bullets, listing, tag

_STANDING = ("scenario", "severity", "outcome", "detail")


def card(verdict: Verdict, anchor: str) -> Html:
    halves = dict(verdict_table.halves(verdict))
    del halves["safety"]
    name = next((name for name in ("score", "degraded_score") if name in halves), "")
    figure = tag("span", tag("b", halves.pop(name, "No score")), " ", tag("small", name))
    facts = (
        tag("div", tag("dt", name), tag("dd", value))
        for name, value in (*_counts(verdict), *halves.items())
    )
    title = tag("h2", tag("a", verdict.subject or verdict.suite, href=f"#{anchor}"))
    return tag(
        f"article.card.{verdict.safety.lower()}",
        tag("header", title, tag("small", verdict.suite) if verdict.subject else ""),
        tag("p.figure", figure, badge(verdict.safety)),
        tag("dl", *facts),
    )


def _counts(verdict: Verdict) -> Iterator[tuple[str, str]]:
    if not (scores := verdict.scores):
        return
    if baseline := verdict.baseline:
        yield "baseline", percent(baseline.score)
    met = sum(check.status == PASS for check in verdict.checks)
    yield "checks met", f"{met:,} of {len(verdict.checks):,}"
    yield "passed", f"{scores.overall.passed:,} of {scores.overall.total:,}"
    if baseline and baseline.broken:
        yield "broken", f"{len(baseline.broken):,}"
    if scores.waived:
        yield "waived", f"{len(scores.waived):,}"


def panel(verdict: Verdict, anchor: str, most: int) -> Html:
    """`most` is the number of rows at which its lists are cut."""
    scores = verdict.scores or verdict.degraded
    hashes = f"corpus {short_hash(verdict.corpus_hash)} · oracle {short_hash(verdict.oracle_hash)}"
    return tag(
        "section.panel",
        tag("header", tag("h2", verdict_table.heading(verdict)), badge(verdict.safety)),
        *_comparison(verdict, most),
        *(_scenarios(scores, most) if scores else ()),
        _by_severity(verdict.scores, most) if verdict.scores else "",
        *_notes(verdict),
        tag("p.terms", hashes),
        id=anchor,
    )


def _comparison(verdict: Verdict, most: int) -> Iterator[Html]:
    if baseline := verdict.baseline:
        whose = f", {baseline.subject}" if baseline.subject not in (None, verdict.subject) else ""
        yield tag("h3", f"Against the baseline{whose}")
        yield bullets(baseline.sentences)
        for section in verdict_table.against_baseline(verdict):
            yield listing(section, _STANDING, most, SCENARIOS)


def _scenarios(scores: Scores, most: int) -> Iterator[Html]:
    waived = Section("Waived: in the score, but in no check", list(scores.waived.items()), True)
    yield listing(waived, ("scenario", "until"), kind=SCENARIOS)
    yield listing(verdict_table.not_passed(scores), _STANDING, most, SCENARIOS)
    if not scores.not_passed:
        yield tag("p", f"Passed: all {count(scores.overall.total, 'scenario')}.")


def _by_severity(scores: Scores, most: int) -> Html:
    """Thresholds are left to the bars, and the sum to the card."""
    header, *rows, _ = (row[:5] for row in verdict_table.table(scores))
    return listing(Section("By severity", rows), header, most, NUMBERS)


def _notes(verdict: Verdict) -> Iterator[Html]:
    """Less what the page has shown in a place of its own."""
    scores, baseline = verdict.scores, verdict.baseline
    if not scores:
        yield tag("p", "It has no score, since its integrity could not be verified.")
        return
    rest = verdict._replace(
        scores=scores._replace(checks=(), waived={}),
        baseline=baseline and baseline._replace(checks=(), sentences=()),
    )
    if notes := list(filter(None, verdict_table.notes(rest))):
        yield tag("h3", "Notes")
        yield bullets(notes)
