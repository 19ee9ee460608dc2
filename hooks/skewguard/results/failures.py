"""Failures that outlive a note in the manifest, and the file that held them.

A run manifest has a lasting key for each scenario that failed, which a note does not change. It
also holds the failures that its run took over from earlier ones.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from skewguard.base import hashing
from skewguard.lockstep.lasting_keys import lasting_keys
from skewguard.lockstep.suite_state import SuiteState
from skewguard.results import setting
from skewguard.results.run_manifest import RunManifest
from skewguard.results.table import FAILED, Result, Run

Record = dict[str, Any]  # of `failed_earlier`: a subject, its conditions, and their failures


def only_noted(state: SuiteState, manifest: RunManifest, ids: Collection[str]) -> set[str]:
    """Those of these failed scenarios that have gained no more than a note since the run."""
    today = lasting_keys(state, manifest.failed.keys() & ids, manifest.failed)
    noted = {id_ for id_, key in today.items() if key == manifest.failed[id_]}
    keyless = (id_ for id_ in ids if id_ not in manifest.failed)
    return noted.union(id_ for id_ in keyless if manifest.keys.get(id_, "") in _unnoted(state, id_))


def _unnoted(state: SuiteState, id_: str) -> Iterator[str]:
    """The keys that a scenario may have had before a note, for a run that stored no lasting one."""
    entry = state.oracle_fields["expectations"].get(id_, {})
    rest = {name: value for name, value in entry.items() if name != "required"}
    as_synced = {name: rest[name] for name in ("severity", "expected") if name in rest}
    less_one = [{k: v for k, v in rest.items() if k != name} for name in rest]
    for fields in (rest, as_synced, *less_one):
        for required in ({}, {"required": True}, {"required": False}):
            yield setting.keys({id_: state.corpus.pins[id_]}, {id_: fields | required})[id_]


def taken_over(path: str, manifest: RunManifest, scorers: Collection[str]) -> Iterator[Run]:
    """The failures in a run manifest, as runs of their own. `scorers` are those that count now."""
    for record in manifest.failed_earlier:
        run, failures = Run(path), record["failures"]
        run.is_earlier, run.digests = True, record["conditions"]
        run.subjects.update(filter(None, [record["subject"]]))
        run.hashes = {"corpus": {manifest.corpus_hash}, "oracle": {manifest.oracle_hash}}
        run.manifest = manifest._replace(
            subject=None,
            keys={id_: failure["key"] for id_, failure in failures.items()},
            failed={id_: one["lasting_key"] for id_, one in failures.items() if one["lasting_key"]},
        )
        for id_, failure in failures.items():
            for number, failed in enumerate(failure["attempts"], 1):
                if names := [name for name in failed if not (name and scorers) or name in scorers]:
                    run.add(id_, str(number), dict.fromkeys(names, "fail"))
        yield run


def record(state: SuiteState, subject: str | None, results: Sequence[Result]) -> Record:
    """Failures of one subject under one set of conditions, as a run manifest holds them."""
    failures: dict[str, dict[str, Any]] = {}
    for result in results:
        id_, manifest = result.scenario, result.run.manifest
        key = (manifest and manifest.keys.get(id_)) or setting.keys_of(state).get(id_)
        lasting = manifest and manifest.failed.get(id_)
        failure = failures.setdefault(id_, {"key": key, "lasting_key": lasting, "attempts": []})
        failed = [name for name, grade in result.grades.items() if grade in FAILED]
        failure["attempts"].append(failed)
    current = {result.scenario for result in results if not result.stale}
    keyless = {id_ for id_ in current if not failures[id_]["lasting_key"]}
    for id_, lasting in lasting_keys(state, keyless).items():
        failures[id_]["lasting_key"] = lasting
    return {"subject": subject, "conditions": results[0].run.digests, "failures": failures}


def merged(records: Iterable[Record]) -> list[Record]:
    """One record for each system. Of two failures the first stays, with the longer list."""
    systems: dict[bytes, Record] = {}
    for one in records:
        system = hashing.canon([one["subject"], one["conditions"]])
        failures = systems.setdefault(system, {**one, "failures": {}})["failures"]
        for id_, failure in one["failures"].items():
            first = failures.setdefault(id_, failure)
            if first["lasting_key"] == failure["lasting_key"]:
                first["attempts"] = max(first["attempts"], failure["attempts"], key=len)
    return [{**one, "failures": dict(sorted(one["failures"].items()))} for one in systems.values()]
