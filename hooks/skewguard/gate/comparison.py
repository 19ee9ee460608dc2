"""Compares a verdict with a baseline: what got worse, by how much, and whether a limit holds."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Set

from skewguard.base.errors import CannotCheck
from skewguard.base.hashing import canon
from skewguard.base.verdict import (
    DROP,
    FAIL,
    INCONCLUSIVE,
    PASS,
    REGRESSIONS,
    SIDES,
    Baseline,
    Check,
    Standing,
)
from skewguard.gate import differences, intervals, safety, scoring, tallies
from skewguard.gate.deciding import History
from skewguard.gate.evaluation import Evaluation
from skewguard.gate.intervals import Pair
from skewguard.gate.tallies import NONE, PASSED, Tally
from skewguard.lockstep import renames
from skewguard.lockstep.manifest import expectation
from skewguard.results.table import FAILED, Outcome


def compare(then: Evaluation, now: Evaluation, limits: Mapping[str, float]) -> Baseline:
    """Both sides have a score, or `then` is results files of an older corpus."""
    state, scores = now.state, now.verdict.scores
    assert scores
    today, failing = state.corpus.pins.keys(), scoring.not_passed(state, now.coverage)
    was = then.coverage.outcomes
    if then.state is state and len(was) < len(today):
        was = {**then.as_stored.outcomes, **was}
    renamed = _renamed(then, now, was) if limits else {}
    was = {**was, **renamed} if renamed else was
    shared, edited = today & was.keys(), _edited(then, now).union(renamed)
    was_bad = {id_: outcome for id_, outcome in was.items() if outcome != "pass"}
    apart = edited.union(id_ for id_, outcome in was_bad.items() if outcome == "error") & shared
    same, counted = shared - apart, shared.difference(scores.waived)
    if limits and not same:
        raise CannotCheck(
            "no scenario has a verdict on the same text and expectation in the baseline, "
            "so its limit would check nothing; name one without errors, or a later one"
        )

    def rate(not_passed: Collection[str], ids: Collection[str]) -> float | None:
        share = safety.weighted_rate(
            state, not_passed, () if len(ids) == len(today) else today - ids
        )
        return None if share is None else float(share)

    def standings(ids: Collection[str]) -> list[Standing]:
        return scoring.standings(state, now.coverage, now.history, ids)

    # An edit or an error in the baseline hides nothing. An error on both sides is no news.
    regressions = [
        id_
        for id_ in shared.intersection(failing)
        if was[id_] not in FAILED and (was[id_], failing[id_]) != ("error", "error")
    ]
    before = {
        **dict.fromkeys(was, PASSED),
        **tallies.pooled(tallies.of(run, None, errors=()) for run in then.coverage.runs),
        **dict.fromkeys(apart, Tally(0, then.coverage.attempts or 1)),
    }
    after = now.history.latest()
    pairs = _pairs(before, after, counted)
    worse, drop = intervals.worse(pairs), intervals.drop(pairs) if pairs else None
    broken = [id_ for id_ in counted.intersection(failing) if (before[id_], after[id_]) in worse]
    has_other_scenarios = bool(edited) or not len(was) == len(shared) == len(today)
    differs = dict(differences.between(then, now, has_other_scenarios))
    stored = then.verdict.scores if then.state is not state else None
    baseline = Baseline(
        stored.overall.rate if stored else rate(was_bad, shared) or 0.0,
        len(same),
        newly_failing=standings(regressions),
        newly_passing=standings(same.intersection(was_bad) - failing.keys()),
        comparable_before=rate(was_bad, same),
        comparable_after=rate(failing, same),
        subject=then.subject,
        drop=drop and drop[0],
        drop_interval=drop and drop[1:],
        broken=standings(broken),
        not_comparable=sorted(apart),
        differs=list(differs),
    )
    sentences = [
        differences.move(baseline, scores.overall.rate, differs),
        differences.named(then, now, differs),
    ]
    if same and max(now.coverage.attempts, then.coverage.attempts) > 1:
        unedited = pairs if counted == same else _pairs(before, after, same)
        sentences.insert(0, differences.against_chance(unedited))
    checks = []
    for name, limit in limits.items():
        check = Check(name, name, None, limit, None, len(counted), PASS, ids=counted)
        if name == REGRESSIONS:
            could_regress = {id_ for id_ in counted if was[id_] not in FAILED}
            since = min(run.time for run in then.coverage.runs)  # which no top-up moves
            check = check._replace(rate=len(counted.intersection(regressions)))
            checks.append(_of_regressions(check, now.history, could_regress, since))
        elif counted:
            of_limit = _of_drop if name == DROP else _of_broken
            checks.append(of_limit(check, now.history, before, counted))
        else:
            checks.append(check._replace(rate=None if name == DROP else 0))
    return baseline._replace(sentences=sentences, checks=checks)


def sure_regressions(then: Evaluation, now: Evaluation) -> int:
    """Among results that are not complete yet."""
    failing = now.history.failing - now.waived.keys()
    return sum(then.coverage.outcomes.get(id_) == "pass" for id_ in failing)


def _renamed(then: Evaluation, now: Evaluation, was: Mapping[str, Outcome]) -> dict[str, Outcome]:
    """The scenarios that have only a new id, each with its outcome in the baseline."""
    today = now.state.corpus.pins
    gone = was.keys() - today.keys()
    new = today.keys() - was.keys() if gone else ()
    if not new:
        return {}
    if then.state is now.state:  # results hold no text, so any new scenario may be one that is gone
        return dict.fromkeys(new, "pass")
    before, after = then.state.records_of(gone), now.state.records_of(new)
    return {
        to: was[id_] for id_, to in renames.between(before, after, now.state.suite.shape).items()
    }


def _edited(then: Evaluation, now: Evaluation) -> set[str]:
    """The scenarios whose pin or expectation is not the one that the baseline's results are of."""
    old, new = then.state, now.state
    if old is new:
        return {id_ for file in then.stored for id_ in file.stale} - then.coverage.outcomes.keys()
    edited = set()
    if old.corpus.hash != new.corpus.hash:
        edited = {
            id_ for id_, pin in new.corpus.pins.items() if old.corpus.pins.get(id_, pin) != pin
        }
    before, after = old.manifest.entries, new.manifest.entries
    for id_ in before.keys() & after.keys() if old.oracle_hash != new.oracle_hash else ():
        was, is_ = expectation(before[id_]), expectation(after[id_])
        if was != is_ or (not isinstance(was, str) and canon(was) != canon(is_)):
            edited.add(id_)
    return edited


def _pairs(before: Mapping[str, Tally], after: Mapping[str, Tally], ids: Set[str]) -> Counter[Pair]:
    # In the corpus's order, which is much quicker in memory than a set's.
    pairs = Counter((before[id_], tally) for id_, tally in after.items() if id_ in ids)
    if pairs.total() < len(ids):
        pairs.update((before[id_], NONE) for id_ in ids - after.keys())
    return pairs


def _at_most(check: Check, number: float) -> tuple[str, float]:
    return FAIL if number > check.threshold else PASS, number


def _of_regressions(check: Check, history: History, ids: Set[str], since: int) -> Check:
    """Only runs later than the baseline's own can have regressed from it."""
    check = check._replace(status=_at_most(check, check.rate or 0)[0])
    turn = history.missed_earlier(ids, None, lambda failing: _at_most(check, len(failing)), since)
    return safety.turned(check, turn, "{:,.0f}".format, leave_out=history.failing)


def _of_broken(check: Check, history: History, before: Mapping[str, Tally], ids: Set[str]) -> Check:
    """To find none means little unless a scenario that always fails now would have been found."""

    def judged(after: Mapping[str, Tally]) -> tuple[str, float]:
        pairs = _pairs(before, after, ids)
        return _at_most(check, sum(map(pairs.__getitem__, intervals.worse(pairs))))

    status, number = judged(history.latest())
    check = check._replace(status=status, rate=number)
    if status == FAIL:
        return check
    newest = {id_: own for run in history.stored for id_, own in tallies.of(run, None).items()}
    if len(history.stored) > 1 and (alone := judged(newest))[0] == FAIL:
        return check._replace(status=FAIL, note=f"The newest run alone has {alone[1]:,}.")
    if not intervals.would_show_a_break(_pairs(before, history.latest(), ids)):
        fewest = [
            min(side.get(id_, NONE).made for id_ in ids) for side in (before, history.latest())
        ]
        check = check._replace(
            sides=(fewest[0] <= fewest[1], fewest[1] <= fewest[0]),
            status=INCONCLUSIVE,
            note="With so few attempts, even one that went from always passing to always failing "
            "would not show. Five on each side are usually enough.",
        )
    return safety.turned(check, history.in_all(ids, None, judged), "{:,.0f}".format)


def _of_drop(check: Check, history: History, before: Mapping[str, Tally], ids: Set[str]) -> Check:
    def judged(pairs: Counter[Pair], wider: float = 0) -> tuple[str, float]:
        estimate = intervals.drop(pairs, wider)
        return intervals.at_most(estimate, check.threshold), estimate[0]

    def adding(to_before: bool, to_after: bool) -> Callable[[int], str]:
        def status_after(more: int) -> str:
            later = Counter[Pair]()
            for (was, now), number in latest.items():
                was = intervals.with_more(was, more * to_before)
                later[was, intervals.with_more(now, more * to_after)] += number
            return judged(later)[0]

        return status_after

    latest = _pairs(before, history.latest(), ids)
    fall, low, high = intervals.drop(latest)
    check = check._replace(rate=fall, interval=(low, high), status=judged(latest)[0])
    if check.status == FAIL:
        return check
    if check.status == INCONCLUSIVE:
        ways = {name: adding(*sides) for name, sides in SIDES.items()}
        check = safety.with_what_would_settle(check, ways)
    turn = history.missed_alone(ids, None, lambda id_, tally: (before[id_], tally), judged)
    turn = turn or history.in_all(ids, None, lambda view: judged(_pairs(before, view, ids)))
    return safety.turned(check, turn, lambda fall: differences.points(-fall))
