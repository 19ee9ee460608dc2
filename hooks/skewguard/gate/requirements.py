"""The safety half of the verdict: a check for each requirement. The corpus is the denominator."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from skewguard.base.errors import suggestion
from skewguard.base.findings import Finding
from skewguard.base.severities import UNLABELLED, label, near_miss, rank
from skewguard.base.verdict import (
    ATTEMPT_RATE,
    FAIL,
    INCONCLUSIVE,
    PASS,
    PASS_RATE,
    SIDES,
    Check,
    Scores,
    Standing,
    Tally,
)
from skewguard.base.wording import brief, count, is_label, percent
from skewguard.config import OVERALL, Requirement, Suite
from skewguard.gate import intervals
from skewguard.gate.attempts import Attempts
from skewguard.gate.intervals import Record
from skewguard.lockstep import labels
from skewguard.lockstep.labels import SEVERITY
from skewguard.lockstep.skew import described, severity_findings
from skewguard.lockstep.suite_state import SuiteState

_AS_SHOWN = {"failed-error": "error"}


class Group(NamedTuple):
    """The scenarios that one requirement judges together."""

    name: str
    ids: Collection[str]
    requirement: Requirement


def check_settings(state: SuiteState) -> None:
    """Refuses a requirement that is misspelt or checks nothing, and so would guard nothing."""
    gate, known = state.suite.requirements, labels.groups(state, SEVERITY)
    for key, named in (
        ("min_pass_rate", gate.min_pass_rate.keys() - {OVERALL}),
        ("weights", gate.weights),
    ):
        for severity in sorted(set(named).difference(known)):
            hint = suggestion(severity, filter(is_label, known))
            raise labels.error(
                state, (key, severity), f"no scenario has the severity {severity!r}{hint}"
            )
    for scorer, where in state.suite.reading.scorers.items():
        labels.check(state, where, ("scorers", scorer))
    for number, row in enumerate(gate.require):
        labels.check(state, row.where, ("require", number, "where"))
        if row.each:
            labels.check_field(state, row.each, ("require", number, "each"))
        if row.scorer and not any(_groups_of(state, row)):
            raise labels.error(
                state, ("require", number), f"{row.scorer} applies to none of these scenarios"
            )


def check_scorers(state: SuiteState, graded: Collection[str], recorded: Collection[str]) -> None:
    """Refuses a scorer that no result has. `recorded` has also those that do not count."""
    counted = state.suite.reading.scorers
    for scorer in (
        name for name in counted if recorded and name not in recorded and name not in graded
    ):
        hint = suggestion(scorer, filter(is_label, recorded))
        raise labels.error(state, ("scorers", scorer), f"no result has the scorer {scorer!r}{hint}")
    for number, row in enumerate(state.suite.requirements.require):
        if row.scorer and row.scorer not in (counted or graded):
            who = "gate.scorers does not list" if counted else "no result has"
            hint = suggestion(row.scorer, filter(is_label, counted or graded))
            raise labels.error(
                state, ("require", number, "scorer"), f"{who} the scorer {row.scorer!r}{hint}"
            )


def unknown_severities(state: SuiteState) -> list[Finding]:
    """Finds labels that would escape every threshold, unless `corpus.severities` sees to that."""
    suite, gate = state.suite, state.suite.requirements
    guarded = gate.min_pass_rate.keys() - {OVERALL}
    guarded.update(*(row.where.get(suite.shape.severity or "", ()) for row in gate.require))
    if suite.severities or not guarded:
        return []
    problems: dict[str | None, str] = {}
    for typed in set(state.corpus.severities.values()):
        severity = label(typed) or UNLABELLED
        if severity in guarded or severity in gate.weights:
            continue
        if typed is None:
            problems[typed] = "has no severity, so no threshold by severity holds for it"
        elif meant := near_miss(severity, guarded):
            problems[typed] = f"has {described(typed)}, which escapes the threshold for {meant!r}"
    return severity_findings(state.corpus, suite, problems)


@cache
def groups(state: SuiteState) -> list[Group]:
    """What is checked. `gate.min_pass_rate` is a short form of requirements like any other."""
    gate, by_severity = state.suite.requirements, _by_severity(state)
    found = [
        Group(
            severity,
            by_severity[severity],
            Requirement({}, min_pass_rate=gate.min_pass_rate[severity]),
        )
        for severity in by_severity
        if severity in gate.min_pass_rate.keys() - {OVERALL}
    ]
    overall = Requirement({}, min_pass_rate=gate.min_pass_rate.get(OVERALL, "1"))
    found.append(Group(OVERALL, state.corpus.pins, overall))
    return found + [group for row in gate.require for group in _groups_of(state, row)]


def _groups_of(state: SuiteState, row: Requirement) -> Iterator[Group]:
    ids = labels.selected(state, row.where)
    if applies := state.suite.reading.scorers.get(row.scorer or ""):
        ids &= labels.selected(state, applies)
    named = [f"{field}={'|'.join(map(brief, names))}" for field, names in row.where.items()]
    by = f" by {row.scorer}" if row.scorer else ""
    parts: Mapping[str, Collection[str]] = {"": ids}
    if row.each:
        parts = {
            name: ids.intersection(own)
            for name, own in sorted(labels.groups(state, row.each).items())
        }
    for number, (name, own) in enumerate(parts.items(), 1):
        value = name if is_label(name) else f"(value {number})"
        if own:
            yield Group(
                (", ".join(named + [f"{row.each}={value}"] * bool(row.each)) or "all") + by,
                own,
                row,
            )


@cache
def _by_severity(state: SuiteState) -> dict[str, set[str]]:
    """Worst first. A long severity may be scenario text, unless the config has it."""
    suite, found = state.suite, dict[str, set[str]]()
    configured = {*suite.severities, *suite.requirements.min_pass_rate, *suite.requirements.weights}
    for severity, ids in labels.groups(state, SEVERITY).items():
        found.setdefault(severity if severity in configured else brief(severity), set()).update(ids)
    return {
        severity: found[severity] for severity in sorted(found, key=lambda name: _rank(name, suite))
    }


def _rank(severity: str, suite: Suite) -> tuple[int, float, float, str]:
    """Labels that no list ranks go by what the gate makes of them."""
    gate = suite.requirements
    threshold, weight = gate.min_pass_rate.get(severity, 0), gate.weights.get(severity, 1)
    return rank(severity, suite.severities), -float(threshold), -float(weight), severity


def score(state: SuiteState, attempts: Attempts, waived: Mapping[str, str] = {}) -> Scores:
    """Scores the corpus and checks each requirement. `waived` scenarios are in the score alone."""
    not_passed, found = attempts.not_passed(), list(checks(state, attempts, waived))
    by_name = {check.name: check for check in reversed(found)}

    def tally(name: str, ids: Collection[str], rate: Fraction | None = None) -> Tally:
        own = [outcome for id_, outcome in not_passed.items() if id_ in ids]
        errors = sum(_AS_SHOWN.get(outcome, outcome) == "error" for outcome in own)
        check, passed = by_name.get(name), len(ids) - len(own)
        is_ok = not check or check.status == PASS
        share = float(Fraction(passed, len(ids)) if rate is None else rate)
        return Tally(passed, len(ids), errors, share, check and check.threshold, is_ok)

    by_severity = {severity: tally(severity, ids) for severity, ids in _by_severity(state).items()}
    overall = tally(OVERALL, state.corpus.pins, weighted_rate(state, not_passed))
    rows = standings(state, attempts, not_passed)
    return Scores(
        overall, {} if list(by_severity) == [UNLABELLED] else by_severity, rows, found, waived
    )


def standings(state: SuiteState, attempts: Attempts, ids: Collection[str]) -> list[Standing]:
    """How these scenarios did, worst severity first."""
    outcomes = attempts.not_passed()
    return [
        Standing(id_, severity, _AS_SHOWN.get(outcome, outcome), attempts.described(id_))
        for severity, own in _by_severity(state).items()
        for id_ in sorted(own.intersection(ids))
        for outcome in [outcomes.get(id_, "pass")]
    ]


def weighted_rate(
    state: SuiteState, not_passed: Collection[str], left_out: Collection[str] = ()
) -> Fraction | None:
    """The overall score. None if every scenario is left out."""
    earned = possible = Fraction()
    for severity, ids in _by_severity(state).items():
        weight = Fraction(state.suite.requirements.weights.get(severity, 1))
        counted = ids.difference(left_out) if left_out else ids
        earned += weight * (len(counted) - len(counted.intersection(not_passed)))
        possible += weight * len(counted)
    return earned / possible if possible else None


def checks(state: SuiteState, attempts: Attempts, waived: Collection[str] = ()) -> Iterator[Check]:
    for name, ids, row in groups(state):
        own = set(ids).difference(waived) if waived else ids
        if row.min_pass_rate is not None:
            not_passed = attempts.not_passed(row.scorer)
            rate = Fraction(len(own) - len(not_passed.keys() & own), len(own)) if own else None
            if ids is state.corpus.pins:
                rate = weighted_rate(state, not_passed, waived)
            status = PASS if rate is None or rate >= Fraction(row.min_pass_rate) else FAIL
            shown = None if rate is None else float(rate)
            yield Check(name, PASS_RATE, shown, float(row.min_pass_rate), None, len(own), status)
        if row.min_attempt_rate is not None:
            yield _attempt_check(Group(name, own, row), attempts, float(row.min_attempt_rate))


def _attempt_check(group: Group, attempts: Attempts, limit: float) -> Check:
    def counted(attempts: Attempts) -> Counter[Record]:
        return Counter(map(attempts.records(group.requirement.scorer).__getitem__, group.ids))

    check = Check(group.name, ATTEMPT_RATE, None, limit, None, len(group.ids), PASS)
    if not group.ids:
        return check
    records = counted(attempts)
    rate, low, high = estimate = intervals.rate(records)
    if limit == 1:  # no number of attempts could show that, so it asks that none failed
        return check._replace(
            rate=rate, status=FAIL if any(failed for failed, _ in records) else PASS
        )
    check = check._replace(
        rate=rate, interval=(low, high), status=intervals.at_least(estimate, limit)
    )
    if check.status != FAIL and attempts.newest:
        alone = intervals.rate(counted(attempts.newest))
        if intervals.at_least(alone, limit) == FAIL:
            return check._replace(
                status=FAIL, note=f"The newest run alone is at {percent(alone[0])}."
            )
    if check.status == INCONCLUSIVE:
        return with_what_would_settle(check, {"": _status_after(records, limit)})
    if check.status == PASS and (pooled := attempts.with_lost(group.requirement.scorer)):
        in_all = intervals.rate(Counter(map(pooled.__getitem__, group.ids)))
        return with_replaced(check, intervals.at_least(in_all, limit), f"at {percent(in_all[0])}")
    return check


def with_replaced(check: Check, status: str, measured: str) -> Check:
    """A pass must hold with the attempts that a rerun replaced too, or luck could be picked."""
    if status == PASS:
        return check
    note = f"With the earlier runs that this one replaced, it is {measured}. "
    note += "If the system has changed since, give it a new --subject."
    return check._replace(status=status, note=note)


def _status_after(records: Mapping[Record, int], limit: float) -> Callable[[int], str]:
    def status(more: int) -> str:
        later = {intervals.with_more(record, more): number for record, number in records.items()}
        return intervals.at_least(intervals.rate(later), limit)

    return status


def with_what_would_settle(check: Check, ways: Mapping[str, Callable[[int], str]]) -> Check:
    """Names the cheapest way. Each is a side to run, with its status after more attempts."""
    found = {side: settled for side, way in ways.items() if (settled := intervals.settling(way))}
    if not found:
        note = "It is so near its limit that further attempts are unlikely to settle it."
        return check._replace(note=note)
    side = min(found, key=lambda side: found[side][0] * (1 + ("both" in side)))
    more, status = found[side]
    note = (
        f"About {count(more, 'more attempt')} at each scenario{side} would settle it, "
        f"likely as {status}."
    )
    return check._replace(note=note, sides=SIDES.get(side, check.sides))


def too_few_attempts(state: SuiteState, planned: int) -> Iterator[str]:
    """Names the check that needs most attempts, if a perfect record of so many would not pass."""
    needs = {}
    for name, ids, row in groups(state):
        if (limit := float(row.min_attempt_rate or 0)) < 1:
            after = _status_after({(0, planned): len(ids)}, limit)
            if after(0) != PASS:
                needs[name] = planned + (intervals.settling(after) or [intervals.MOST_ATTEMPTS])[0]
    if needs:
        name = max(needs, key=needs.__getitem__)
        yield (
            f"With {count(planned, 'attempt')} at each scenario, even a perfect record would be "
            f"too short for the min_attempt_rate of {name}, which takes at least {needs[name]:,}."
        )
