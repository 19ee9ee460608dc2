"""Holds a results file against its ledger entry, and says what the ledger should have of it."""

from collections.abc import Sequence

from skewguard.lockstep.lasting_keys import answer_keys, answer_tag, lasting_keys_of
from skewguard.lockstep.suite_state import SuiteState
from skewguard.results import entry, setting, staleness
from skewguard.results.entry import Entry
from skewguard.results.part import Part
from skewguard.results.run_manifest import RunManifest
from skewguard.results.staleness import Stored
from skewguard.results.table import FAILED, Result, by_scenario, failing


def allowing_worse(part: Part, recorded: Entry | None) -> Part:
    """An edit that only turned passes into failures leaves a file current."""
    if recorded is None or not (part.is_edited or part.edited_rows):
        return part
    then, now = by_scenario(entry.whole(recorded).results), by_scenario(part.results)
    changes = {
        id_: _change(then.get(id_, ()), now.get(id_, ())) for id_ in then.keys() | now.keys()
    }
    worse = {id_ for id_, change in changes.items() if change == "worse"}
    if recorded.head.is_made_worse:  # its entry has been written anew since
        worse |= {id_ for id_ in failing(part.results) if not changes[id_]}
    if not worse or part.digests != recorded.head.digests:
        return part
    if part.is_edited and "other" in changes.values():
        return part
    return part._replace(is_edited=False, edited_rows=part.edited_rows - worse, is_made_worse=True)


def _change(then: Sequence[Result], now: Sequence[Result]) -> str | None:
    before, after = ({result.slot: result for result in side} for side in (then, now))
    if before.keys() != after.keys() or len(then) != len(now):
        return "other"
    change = None
    for slot, result in after.items():
        was = before[slot].grades
        for scorer in was.keys() | result.grades.keys():
            old, new = was.get(scorer, "pass"), result.grades.get(scorer)
            if old == "pass" and new in FAILED:
                change = "worse"
            elif old != new:
                return "other"
    return change


def as_recorded(state: SuiteState, stored: Stored, recorded: Entry | None) -> Part | None:
    """The file as today's config reads it, with all that an entry needs. None if it tells nothing.

    What was edited in it is taken from the entry that it has.
    """
    part = stored.part
    if recorded and (part.error or part.is_edited):
        return entry.whole(recorded)
    manifest = _with_setting(state, stored)
    if manifest is None or part.error or part.passed_over:
        return None
    # What a harness took for an id may be a scenario's text.
    results = [result for result in part.results if result.scenario in manifest.keys]
    if recorded and (part.edited_rows or staleness.maybe_noted(state, manifest, stored.stale)):
        manifest = manifest._replace(lasting_keys=entry.manifest_of(recorded).lasting_keys)
        if part.edited_rows:
            whole = entry.whole(recorded)
            results = [result for result in results if result.scenario not in part.edited_rows]
            results += (result for result in whole.results if result.scenario in part.edited_rows)
    return part._replace(manifest=manifest, results=results)


def _with_setting(state: SuiteState, stored: Stored) -> RunManifest | None:
    """Results that have today's two hashes and lack their keys have today's."""
    part, manifest = stored.part, stored.part.manifest
    if not stored.has_todays_hashes or not all(part.hashes.values()):
        return manifest if manifest and manifest.setting is not None else None
    if manifest is None:
        hashes = state.corpus.hash, state.oracle_hash, entry.grades_digest(part.results)
        manifest = RunManifest(state.suite.name, None, *hashes)
    if manifest.setting is None:
        manifest = manifest._replace(setting=setting.of(state))
    today = setting.keys_of(state)
    keyless = {result.scenario for result in part.results}.difference(manifest.keys) & today.keys()
    if keyless:
        manifest = manifest._replace(keys={**manifest.keys, **{id_: today[id_] for id_ in keyless}})
    return manifest


def with_lasting_keys(
    state: SuiteState, manifest: RunManifest, earlier: Sequence[Entry]
) -> RunManifest:
    """For each scenario, so that an edit which the subject cannot see hides no attempt.

    They are taken from `earlier` entries where those have them, which spares parsing the corpus.
    """
    lasting, of_answers = dict[str, Sequence[str]](), dict[str, str]()
    for then in map(entry.manifest_of, earlier):
        same = {id_ for id_, key in manifest.keys.items() if key == then.keys.get(id_)}
        lasting |= {id_: key for id_, key in then.lasting_keys.items() if id_ in same}
        of_answers |= {id_: key for id_, key in then.answer_keys.items() if id_ in same}
    today, tag = setting.keys_of(state), answer_tag(state.suite)
    ids = {id_ for id_, key in manifest.keys.items() if key == today.get(id_)}
    records = state.records_of({id_ for id_ in ids if not of_answers.get(id_, "").startswith(tag)})
    return manifest._replace(
        lasting_keys={**lasting_keys_of(state, records), **lasting, **manifest.lasting_keys},
        answer_keys=of_answers | answer_keys(state.suite, records),
    )
