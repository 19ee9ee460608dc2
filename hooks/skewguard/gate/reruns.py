"""Keeps reruns of a sampled system honest: no attempt counts twice, and none is thrown away."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

from skewguard.gate.attempts import Attempts, Lost
from skewguard.gate.integrity import JUDGED, Coverage, batch, is_flaky
from skewguard.gate.intervals import Record
from skewguard.results.table import FAILED, WHOLE, Result, Run

_FLAKY_BY_NO_CHANCE = 3  # that so many pass and fail in the same order twice is no accident

Replaced = Mapping[str, Any]  # as a run manifest holds it


def replayed(runs: Sequence[Run], coverage: Coverage) -> dict[Result, Run]:
    """Finds the attempts that a fixed seed made again, each with the run that had them first."""
    further = {one.scenario for run in runs if _adds(run) for one in run.results}
    shared: dict[tuple[Run, Run], list[Result]] = defaultdict(list)
    flaky, differing = Counter[tuple[Run, Run]](), set()
    for id_ in further:
        own = coverage.results.get(id_)
        if not own or own[0].run is own[-1].run:
            continue
        by_run: dict[Run, dict[tuple[str, str], Result]] = defaultdict(dict)
        for result in own:
            by_run[result.run][result.variant, result.attempt] = result
        for pair in combinations(sorted(by_run, key=lambda run: (run.number, run.path)), 2):
            if pair not in differing:
                first, second = by_run[pair[0]], by_run[pair[1]]
                again = [second[name] for name in second if name in first]
                if any(one.outcome != first[one.variant, one.attempt].outcome for one in again):
                    differing.add(pair)
                shared[pair] += again
                flaky[pair] += is_flaky(again)
    pairs = [p for p in flaky if flaky[p] >= _FLAKY_BY_NO_CHANCE and p not in differing]
    pairs.sort(key=lambda pair: -pair[0].number)  # so that the oldest is named
    return {result: pair[0] for pair in pairs for result in shared[pair]}


def _adds(run: Run) -> bool:
    return any(map(batch, run.results[:1]))


def counted(replaced: Replaced | None, keys: Mapping[str, str]) -> Lost | None:
    """What a run manifest holds of replaced runs, less the scenarios that were edited since."""
    if replaced is None:
        return None
    usual, failures = replaced["attempts"], replaced["failures"]

    def record(id_: str, scorer: str | None) -> Record:
        if id_ not in failures:
            return 0, usual
        if failures[id_]["key"] != keys[id_]:
            return 0, 0
        failed, made = failures[id_]["by"].get(scorer or WHOLE, (0, usual))
        return failed, made

    return record


def to_replace(
    runs: Sequence[Run], before: Replaced | None, keys: Mapping[str, str]
) -> Replaced | None:
    """Counts the attempts that a whole run is about to replace, with those replaced `before`."""
    whole = [run for run in runs if not (run.is_top_up or run.unfinished or _adds(run))]
    judged = [one for run in whole for one in run.current if one.outcome in JUDGED]
    coverage = Coverage([one for one in judged if one.scenario in keys])
    if not coverage.results:
        return before
    failing = {id_ for id_, outcome in coverage.outcomes.items() if outcome in FAILED}
    failing.update(keys.keys() & before["failures"] if before else ())
    attempts = Attempts(coverage, failing, forgives_errors=True, lost=counted(before, keys))
    scorers = sorted({WHOLE}.union(*(one.grades for one in judged)))
    records = {
        name: attempts.with_lost(name or None) or attempts.records(name or None) for name in scorers
    }
    return {
        "attempts": coverage.attempts + (before["attempts"] if before else 0),
        "failures": {
            id_: {"key": keys[id_], "by": {name: records[name][id_] for name in scorers}}
            for id_ in sorted(failing)
        },
    }
