"""Compares a verdict with a baseline: what got worse, by how much, and what differs."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping

from skewguard.base.errors import CannotCheck
from skewguard.base.hashing import canon
from skewguard.base.verdict import DROP, FAIL, INCONCLUSIVE, PASS, REGRESSIONS, Baseline, Check
from skewguard.base.wording import count, percent, some
from skewguard.gate import intervals, requirements
from skewguard.gate.attempts import Attempts
from skewguard.gate.evaluation import Evaluation
from skewguard.gate.intervals import Pair, Record
from skewguard.lockstep.manifest import expectation
from skewguard.results import arguments, conditions, setting
from skewguard.results.run_manifest import Setting
from skewguard.results.table import FAILED


def compare(
    then: Evaluation,
    now: Evaluation,
    max_regressions: int | None = None,
    max_drop: float | None = None,
) -> Baseline:
    """Both sides have a score, or `then` is results files of an older corpus."""
    state, scores = now.state, now.verdict.scores
    assert scores
    today, failing = state.corpus.pins.keys(), now.attempts.not_passed()
    was = then.coverage.outcomes
    if then.state is state and len(was) < len(today):
        was = {**then.as_stored.outcomes, **was}
    shared, edited = today & was.keys(), _edited(then, now)
    was_bad = {id_: outcome for id_, outcome in was.items() if outcome != "pass"}
    apart = edited.union(id_ for id_, outcome in was_bad.items() if outcome == "error") & shared
    same = shared - apart

    def rate(not_passed: Collection[str], ids: Collection[str]) -> float | None:
        share = requirements.weighted_rate(state, not_passed, today - ids)
        return None if share is None else float(share)

    # An edit or an error in the baseline hides nothing. An error on both sides is no news.
    regressions = [
        id_
        for id_ in shared.intersection(failing)
        if was[id_] not in FAILED and (was[id_], failing[id_]) != ("error", "error")
    ]
    before = Attempts(then.coverage, same, forgives_errors=True).records()
    records = {**dict.fromkeys(apart, (0, then.coverage.attempts or 1)), **before}
    counted = shared.difference(scores.waived) if scores.waived else shared
    pairs = _pairs(records, now.attempts, counted)
    worse, estimate = intervals.worse(pairs), intervals.drop(pairs) if pairs else None
    after = now.attempts.records()
    broken = [id_ for id_ in counted.intersection(failing) if (records[id_], after[id_]) in worse]
    earlier = (
        then.verdict.scores.overall.rate
        if then.state is not state and then.verdict.scores
        else rate(was_bad, shared)
    )
    differs = dict(
        _differences(then, now, bool(edited) or not len(was) == len(shared) == len(today))
    )
    baseline = Baseline(
        earlier or 0.0,
        len(same),
        newly_failing=requirements.standings(state, now.attempts, regressions),
        newly_passing=requirements.standings(
            state, now.attempts, same.intersection(was_bad) - failing.keys()
        ),
        comparable_before=rate(was_bad, same),
        comparable_after=rate(failing, same),
        subject=then.subject,
        drop=estimate and estimate[0],
        drop_interval=estimate and estimate[1:],
        broken=requirements.standings(state, now.attempts, broken),
        not_comparable=sorted(apart),
        differs=list(differs),
    )
    checks = []
    if (max_regressions, max_drop) != (None, None) and not same:
        raise CannotCheck(
            "no scenario has a verdict on the same pin and expectation in the "
            "baseline, so its limit "
            "would check nothing; name a later baseline"
        )
    if max_regressions is not None:
        number = len(counted.intersection(regressions))
        status = PASS if number <= max_regressions else FAIL
        checks.append(
            Check(REGRESSIONS, REGRESSIONS, number, max_regressions, None, len(counted), status)
        )
    if max_drop is not None:
        newest = now.attempts.newest and _pairs(records, now.attempts.newest, counted)
        checks.append(_drop_check(pairs, newest or {}, max_drop))
    sentences = [_move(baseline, scores.overall.rate, differs), _what_differs(then, now, differs)]
    if same and max(now.coverage.attempts, then.coverage.attempts) > 1:
        unedited = (
            pairs
            if len(counted) == len(same) == len(shared)
            else _pairs(records, now.attempts, same)
        )
        sentences.append(_against_chance(unedited))
    return baseline._replace(sentences=sentences, checks=checks)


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


def _pairs(before: Mapping[str, Record], now: Attempts, ids: Collection[str]) -> Counter[Pair]:
    return Counter(
        zip(map(before.__getitem__, ids), map(now.records().__getitem__, ids), strict=True)
    )


def _drop_check(pairs: Mapping[Pair, int], newest: Mapping[Pair, int], limit: float) -> Check:
    if not pairs:
        return Check(DROP, DROP, None, limit, None, 0, PASS)
    estimate = intervals.drop(pairs)
    status, note = intervals.at_most(estimate, limit), ""

    def way(of_baseline: bool, of_candidate: bool) -> Callable[[int], str]:
        def status_after(more: int) -> str:
            later = {
                (
                    intervals.with_more(was, more * of_baseline),
                    intervals.with_more(now, more * of_candidate),
                ): number
                for (was, now), number in pairs.items()
            }
            return intervals.at_most(intervals.drop(later), limit)

        return status_after

    if (
        status != FAIL
        and newest
        and intervals.at_most(alone := intervals.drop(newest), limit) == FAIL
    ):
        status, note = FAIL, f"The newest run alone is {_points(-alone[0])}."
    elif status == INCONCLUSIVE:
        note = requirements.what_would_settle(
            {
                " for these results": way(False, True),
                " for the baseline": way(True, False),
                " for both these results and the baseline": way(True, True),
            }
        )
    return Check(DROP, DROP, estimate[0], limit, estimate[1:], sum(pairs.values()), status, note)


def _differences(
    then: Evaluation, now: Evaluation, has_other_scenarios: bool
) -> Iterator[tuple[str, list[str]]]:
    """Each thing that differs between the two sides, with what it is in particular."""
    old, new = _setting(then), _setting(now)

    def changed(*groups: str) -> list[str]:
        pairs = [(old.get(group, {}), new.get(group, {})) for group in groups]
        return [
            name
            for was, is_ in pairs
            for name in sorted({*was, *is_})
            if was.get(name) != is_.get(name)
        ]

    recorded = conditions.differing(then.digests, now.digests)
    of_judge = [name for name in recorded if name.startswith(conditions.OF_THE_JUDGE)]
    gates = [
        {**side.state.suite.reading._asdict(), **side.state.suite.requirements._asdict()}
        for side in (then, now)
    ]
    attempts = then.coverage.attempts or then.as_stored.attempts, now.coverage.attempts
    found = {
        "subject": [f"{then.subject or 'none'} → {now.subject or 'none'}"]
        * (then.subject != now.subject),
        "subject.files": changed(setting.SUBJECT_FILES, setting.UNTRACKED),
        "judge": [*changed(setting.ORACLE_FILES, setting.MANIFEST), *of_judge],
        "conditions": [name for name in recorded if name not in (*of_judge, conditions.READING)],
        "attempts": ["{} → {}".format(*attempts)] * (attempts[0] != attempts[1]),
        "policy": [f"gate.{key}" for key, value in gates[0].items() if gates[1][key] != value],
        "corpus": [*changed(setting.CORPUS_FILES), *["its scenarios"] * has_other_scenarios],
    }
    return ((name, details) for name, details in found.items() if details)


def _setting(side: Evaluation) -> Setting:
    """As its newest run recorded it. Where none did, as its snapshot has it."""
    for run in sorted(side.used or side.runs, key=lambda run: -run.number):
        if run.manifest and run.manifest.setting is not None:
            return run.manifest.setting
    return setting.of(side.state)


def _move(baseline: Baseline, score: float, differs: Collection[str]) -> str:
    move = f"The score went from {percent(baseline.score)} to {percent(score)}"
    if baseline.comparable_before is None or baseline.comparable_after is None:
        return f"{move}, and no scenario can be compared."
    own = baseline.comparable_after - baseline.comparable_before
    text = f"{move}: {_points(own)} on {count(baseline.comparable, 'unchanged scenario')}"
    if abs(rest := score - baseline.score - own) < 1e-12:
        return f"{text}."
    causes = ["changes to the corpus"] * ("corpus" in differs) + ["the policy"] * (
        "policy" in differs
    )
    return f"{text}, and {_points(rest)} from {' or '.join(causes) or 'errors in the baseline'}."


def _what_differs(then: Evaluation, now: Evaluation, differs: Mapping[str, list[str]]) -> str:
    if differs:
        return (
            f"What differs: {'; '.join(f'{name} ({some(own)})' for name, own in differs.items())}."
        )
    old, new = (
        [run.manifest.command for run in side.used if run.manifest and run.manifest.command]
        for side in (then, now)
    )
    if old and new and (names := arguments.differing(old[-1], new[-1], ())):
        return f"This was a rerun, with a command that differs in {some(names)}."
    return "Nothing differs that is recorded, so this was a rerun of the same system."


def _against_chance(pairs: Mapping[Pair, int]) -> str:
    fall, low, high = intervals.drop(pairs)
    is_chance = low <= 0 <= high
    return (
        f"Over all attempts it is {_points(-fall)}, which is "
        f"{'within' if is_chance else 'beyond'} chance."
    )


def _points(move: float) -> str:
    if abs(move) < 1e-12:
        return "no move"
    return f"{abs(move) * 100:.1f} points {'up' if move > 0 else 'down'}"
