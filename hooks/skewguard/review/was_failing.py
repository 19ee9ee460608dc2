"""Finds the failures that a change puts away by other means than mending the system."""

from collections import ChainMap
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from skewguard.base import dotted
from skewguard.base.severities import label
from skewguard.config import results_path
from skewguard.gate.evaluation import Evaluation, with_results
from skewguard.gate.runs import Run
from skewguard.lockstep.suite_state import SuiteState
from skewguard.optouts import known_failures
from skewguard.results import setting, table
from skewguard.results.part import Part
from skewguard.results.table import FAILED, Result
from skewguard.review import system_changes
from skewguard.review.scenario_changes import severity_rank
from skewguard.review.side_results import SideResults
from skewguard.review.system_changes import Shared

DISCARDED, REMOVED, EDITED, RENAMED = "discarded", "removed", "edited", "renamed"
WAIVED, RELABELLED, REJUDGED = "waived", "relabelled", "rejudged"


class Gone(NamedTuple):
    scenario: str  # the id under which it failed
    subject: str | None
    how: str
    severity: str | None
    results: str  # the file that held the failure
    commit: str | None = None  # that held that file, if it lies between the two sides


def between(
    old: SideResults,
    new: SideResults,
    shared: Shared,
    renamed: Mapping[str, str],
    on_the_way: Iterable[tuple[str, SideResults, Shared]],
) -> list[Gone]:
    """One for each scenario and subject. A side needs no verdict for this.

    `renamed` has each new id by its old. `on_the_way` are the commits between the two sides, since
    neither side shows a failure that the branch committed and then lost again.
    """
    found = list(_of_results(old, new, shared, renamed))
    for now in with_results(new.evaluations):
        found += _since_the_base(old, now, renamed)
    for commit, then, since in on_the_way:
        if not since.system:  # or else it was work in progress
            found += (one._replace(commit=commit) for one in _of_results(then, new, since, renamed))
    first: dict[object, Gone] = {}
    for gone in found:
        first.setdefault((renamed.get(gone.scenario, gone.scenario), gone.subject), gone)
    return list(first.values())


def _of_results(
    old: SideResults, new: SideResults, shared: Shared, renamed: Mapping[str, str]
) -> Iterator[Gone]:
    """The failures that the old side's results show."""
    for then in with_results(old.evaluations):
        yield from _of_subject(then, old, new, shared, renamed)


def _failing(evaluation: Evaluation) -> dict[str, Result]:
    """A failure of each scenario that has one in its latest attempts, or that turned a check."""
    turned = set(evaluation.verdict.failed_earlier)
    earlier = (run.narrowed(turned) for run in evaluation.ledger if turned)
    return _failures([*earlier, *evaluation.coverage.runs])


def _failures(runs: Iterable[Run]) -> dict[str, Result]:
    return {r.scenario: r for run in runs for r in run.all_results if r.outcome in FAILED}


def _last_seen_failing(evaluation: Evaluation) -> dict[str, Result]:
    """Where a scenario has no current result, its newest run speaks for it."""
    pins, found = evaluation.state.corpus.pins, dict[str, Result]()
    settled = set(evaluation.coverage.results)
    for file in sorted(evaluation.stored, key=lambda file: -file.part.grading_time):
        results = [result for result in file.part.results if result.scenario not in settled]
        found |= {result.scenario: result for result in results if result.outcome in FAILED}
        settled.update(result.scenario for result in results)
    return {id_: result for id_, result in (found | _failing(evaluation)).items() if id_ in pins}


def _of_subject(
    then: Evaluation, old: SideResults, new: SideResults, shared: Shared, renamed: Mapping[str, str]
) -> Iterator[Gone]:
    before, after, failed = then.state, new.state, _last_seen_failing(then)
    if not failed:
        return
    now = system_changes.successor(then, old, new)
    failing = _failing(now) if now else {}
    ids = {id_: renamed.get(id_, id_) for id_ in failed}
    waived = _newly_waived(before, after, ids.values(), (now or then).subject)
    still = {id_: new_id for id_, new_id in ids.items() if new_id in failing}
    relabelled = _relabelled(before, after, still) if after else set()
    otherwise = _of_untouched(then, now, new, shared)
    remembered = _failures(now.ledger) if now else {}  # which the ledger still counts
    stale = {(file.part.path, id_) for file in then.stored for id_ in file.stale}
    run_waived = {part.path for part in then.used if now and part.is_among(now.sources.waived)}
    for id_, result in failed.items():
        how: str | None
        if ids[id_] in waived or (result.path in run_waived and id_ not in still):
            how = WAIVED
        elif id_ in still:
            how = RELABELLED if id_ in relabelled else None
        else:
            how = _edit(before, after, id_, ids[id_])
            how = how or (None if (result.path, id_) in stale else otherwise)
        if how == DISCARDED and id_ in remembered:
            continue
        if how:
            yield Gone(id_, then.subject, how, before.corpus.severities[id_], result.path)


def _edit(before: SuiteState | None, after: SuiteState | None, id_: str, new_id: str) -> str | None:
    if not after or new_id not in after.corpus.pins:
        return REMOVED
    if new_id != id_:
        return RENAMED
    was = before and setting.keys_of(before).get(id_)
    return None if was == setting.keys_of(after)[id_] else EDITED


def _of_untouched(
    then: Evaluation, now: Evaluation | None, new: SideResults, shared: Shared
) -> str | None:
    """Why a failure that counted no longer does, where its scenario is as it was."""
    before, after = then.state, new.state
    conditions, graders = system_changes.differing(then, now) if now else ([], [])
    if not after or shared.system or conditions:
        return None
    if shared.judge or graders:
        return REJUDGED
    if before.corpus.files != after.corpus.files:
        return EDITED
    if new.error and not (now and now.used):
        return None  # the results could not be read, which the verdict says
    if now and not now.used and after.suite.subject_files is None:
        return None  # any edit outdates every result then, and they are all still there
    return REJUDGED if now and before.suite.reading != after.suite.reading else DISCARDED


def _newly_waived(
    before: SuiteState | None, after: SuiteState | None, ids: Collection[str], subject: str | None
) -> set[str]:
    was, now = (
        known_failures.in_force(state, set(ids), subject) if state else {}
        for state in (before, after)
    )
    return now.keys() - was.keys()


def _relabelled(before: SuiteState, after: SuiteState, ids: Mapping[str, str]) -> set[str]:
    """Those that still fail, but under a lower severity or under other requirements."""
    old, new, order = before.corpus, after.corpus, before.suite.severities
    edited = {a: b for a, b in ids.items() if new.pins.get(b, old.pins[a]) != old.pins[a]}
    found = {
        a
        for a, b in edited.items()
        if label(old.severities[a]) != label(new.severities[b])
        and severity_rank(new.severities[b], order) >= severity_rank(old.severities[a], order)
    }
    rows = before.suite.requirements.require
    fields = {field for row in rows for field in (*row.where, row.each) if field}
    if fields := fields - {before.suite.shape.severity}:
        was, now = before.records_of(edited), after.records_of(set(edited.values()))
        for a, b in edited.items():
            if any(dotted.get(was[a], field) != dotted.get(now[b], field) for field in fields):
                found.add(a)
    return found


def _since_the_base(
    old: SideResults, now: Evaluation, renamed: Mapping[str, str]
) -> Iterator[Gone]:
    """The failures that only the new side's results show: waived, or edited after they failed."""
    before, after, failing = old.state, now.state, _failing(now)
    severities = ChainMap(before.corpus.severities if before else {}, after.corpus.severities)
    for id_ in sorted(_newly_waived(before, after, failing, now.subject)):
        yield Gone(id_, now.subject, WAIVED, severities.get(id_), failing[id_].path)
    known = {
        _origin(id_, part)
        for then in old.evaluations
        for part in (*then.files, *then.against)
        for id_ in table.failing(part.results)
    }
    stale = {id_: p for id_, p in now.edited_after_failure.items() if _origin(id_, p) not in known}
    for id_, part in stale.items():
        new_id = renamed.get(id_, id_)
        # Without the base's results, one that neither side has may have gone long ago.
        if new_id in failing or not (id_ in severities or old.evaluations):
            continue
        if how := _edit(before, after, id_, new_id):
            yield Gone(id_, now.subject, how, severities.get(id_), results_path(part.path))


def _origin(id_: str, part: Part) -> tuple[str, str | None]:
    """A failure's scenario as it then was."""
    return id_, part.manifest.keys.get(id_) if part.manifest else None
