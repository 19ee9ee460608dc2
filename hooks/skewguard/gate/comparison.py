"""Compares a verdict with a baseline: what got worse, by how much, and whether a limit holds."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping

from skewguard.base.errors import CannotCheck
from skewguard.base.hashing import canon
from skewguard.base.verdict import (
    BROKEN,
    DROP,
    FAIL,
    INCONCLUSIVE,
    PASS,
    REGRESSIONS,
    SIDES,
    Baseline,
    Check,
)
from skewguard.gate import differences, intervals, requirements
from skewguard.gate.attempts import Attempts
from skewguard.gate.evaluation import Evaluation
from skewguard.gate.integrity import Coverage
from skewguard.gate.intervals import Pair, Record
from skewguard.lockstep import renames
from skewguard.lockstep.manifest import expectation
from skewguard.results.table import FAILED, Outcome


def compare(then: Evaluation, now: Evaluation, limits: Mapping[str, float]) -> Baseline:
    """Both sides have a score, or `then` is results files of an older corpus."""
    state, scores = now.state, now.verdict.scores
    assert scores
    today, failing = state.corpus.pins.keys(), now.attempts.not_passed()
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
        share = requirements.weighted_rate(
            state, not_passed, () if len(ids) == len(today) else today - ids
        )
        return None if share is None else float(share)

    # An edit or an error in the baseline hides nothing. An error on both sides is no news.
    regressions = [
        id_
        for id_ in shared.intersection(failing)
        if was[id_] not in FAILED and (was[id_], failing[id_]) != ("error", "error")
    ]
    before = {
        **Attempts(_as_run(then.coverage), was, forgives_errors=True).records(),
        **dict.fromkeys(apart, (0.0, float(then.coverage.attempts or 1))),
    }
    after = now.attempts.records()
    pairs = _pairs(before, after, counted)
    worse, drop = intervals.worse(pairs), intervals.drop(pairs) if pairs else None
    broken = [id_ for id_ in counted.intersection(failing) if (before[id_], after[id_]) in worse]
    has_other_scenarios = bool(edited) or not len(was) == len(shared) == len(today)
    differs = dict(differences.between(then, now, has_other_scenarios))
    stored = then.verdict.scores if then.state is not state else None
    baseline = Baseline(
        stored.overall.rate if stored else rate(was_bad, shared) or 0.0,
        len(same),
        newly_failing=requirements.standings(state, now.attempts, regressions),
        newly_passing=requirements.standings(
            state, now.attempts, same.intersection(was_bad) - failing.keys()
        ),
        comparable_before=rate(was_bad, same),
        comparable_after=rate(failing, same),
        subject=then.subject,
        drop=drop and drop[0],
        drop_interval=drop and drop[1:],
        broken=requirements.standings(state, now.attempts, broken),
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
    newest = (
        _pairs(before, now.attempts.newest.records(), counted) if now.attempts.newest else pairs
    )
    counts = {REGRESSIONS: len(counted.intersection(regressions)), BROKEN: len(broken)}
    checks = list(_checks(limits, counts, pairs, newest))
    if checks and (pooled := now.attempts.with_lost()):
        in_all = _pairs(before, pooled, counted)
        checks = [_with_replaced(check, in_all) for check in checks]
    return baseline._replace(sentences=sentences, checks=checks)


def _with_replaced(check: Check, pairs: Counter[Pair]) -> Check:
    if check.status != PASS or check.measure == REGRESSIONS or not pairs:
        return check
    if check.measure == DROP:
        in_all = intervals.drop(pairs)
        status, measured = (
            intervals.at_most(in_all, check.threshold),
            differences.points(-in_all[0]),
        )
    else:
        broken = _number_broken(pairs)
        status, measured = FAIL if broken > check.threshold else PASS, f"{broken:,}"
    return requirements.with_replaced(check, status, measured)


def _as_run(coverage: Coverage) -> Coverage:
    """Without the failures of earlier runs, which come with no passes and would lower the bar."""
    if not coverage.earlier:
        return coverage
    return Coverage([result for own in coverage.results.values() for result in own])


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
        return {
            result.scenario for run in then.runs for result in run.results if result.stale
        }.difference(then.coverage.outcomes)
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


def _pairs(
    before: Mapping[str, Record], after: Mapping[str, Record], ids: Collection[str]
) -> Counter[Pair]:
    # In the corpus's order, which is much quicker in memory than a set's.
    own = after if len(ids) == len(after) else [id_ for id_ in after if id_ in ids]
    return Counter(zip(map(before.__getitem__, own), map(after.__getitem__, own), strict=True))


def _checks(
    limits: Mapping[str, float],
    counts: Mapping[str, int],
    pairs: Counter[Pair],
    newest: Counter[Pair],
) -> Iterator[Check]:
    """`newest` leaves out the attempts that a later run was added to."""
    for name, limit in limits.items():
        check = Check(name, name, counts.get(name), limit, None, pairs.total(), PASS)
        if name == DROP:
            yield _of_drop(check, pairs, newest) if pairs else check
        elif counts[name] > limit:
            yield check._replace(status=FAIL)
        else:
            yield _of_broken(check, pairs, newest) if name == BROKEN else check


def _number_broken(pairs: Counter[Pair]) -> int:
    return sum(map(pairs.__getitem__, intervals.worse(pairs)))


def _of_broken(check: Check, pairs: Counter[Pair], newest: Counter[Pair]) -> Check:
    """To find none means little unless a scenario that always fails now would have been found."""
    if (alone := _number_broken(newest)) > check.threshold:
        return check._replace(status=FAIL, note=f"The newest run alone has {alone:,}.")
    if not intervals.would_show_a_break(pairs):
        return check._replace(
            status=INCONCLUSIVE,
            note="With so few attempts, even one that went from always passing to always failing "
            "would not show. Five on each side are usually enough.",
        )
    return check


def _of_drop(check: Check, pairs: Counter[Pair], newest: Counter[Pair]) -> Check:
    limit, estimate, alone = check.threshold, intervals.drop(pairs), intervals.drop(newest)
    status = intervals.at_most(estimate, limit)
    check = check._replace(rate=estimate[0], interval=estimate[1:], status=status)

    def adding(to_before: bool, to_after: bool) -> Callable[[int], str]:
        def status_after(more: int) -> str:
            later = Counter[Pair]()
            for (was, now), number in pairs.items():
                was = intervals.with_more(was, more * to_before)
                later[was, intervals.with_more(now, more * to_after)] += number
            return intervals.at_most(intervals.drop(later), limit)

        return status_after

    if status != FAIL and intervals.at_most(alone, limit) == FAIL:
        note = f"The newest run alone is {differences.points(-alone[0])}."
        return check._replace(status=FAIL, note=note)
    if status == INCONCLUSIVE:
        ways = {name: adding(*sides) for name, sides in SIDES.items()}
        return requirements.with_what_would_settle(check, ways)
    return check
