"""Which results are current: those whose key and setting are today's."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from skewguard.base import hashing
from skewguard.base.findings import Finding
from skewguard.base.wording import short_hash, some
from skewguard.gate import keys, setting
from skewguard.gate.binding import Binding, Setting
from skewguard.gate.runs import Run
from skewguard.lockstep.corpus import Corpus


class Today(NamedTuple):
    """What a result must be of."""

    corpus: Corpus
    oracle_hash: str
    keys: Mapping[str, str]
    setting: Setting
    other_pins: Mapping[str, str]  # of files that runs recorded and the config does not list
    carries_over: bool
    unhashed: str | None  # the configured files that the two hashes do not cover

    def has_hashes_of(self, run: Run) -> bool:
        return not any(_other_hashes(run, self))


class Sorted(NamedTuple):
    run: Run  # with its current results, and those that name no scenario at all
    outdated: Mapping[str, str] = {}  # why, by scenario
    void: str | None = None  # why none of them is current, where that is no matter of keys
    removed: int = 0  # results of scenarios that are gone

    @property
    def is_unused(self) -> bool:
        return not self.run.results and bool(self.outdated or self.removed)


def sort(run: Run, today: Today) -> Sorted:
    """A file that has a fault keeps its results, so that one cause gives one finding."""
    if any(faults(run, today)):
        return Sorted(run)
    if why := _void(run, today):
        ids = [result.scenario for result in run.results if result.scenario in today.corpus.pins]
        removed = len(run.results) - len(ids)
        return Sorted(run._replace(results=[]), dict.fromkeys(ids, why), why, removed)
    if run.binding and run.binding.setting is not None:
        return by_keys(run, run.binding, today)
    return Sorted(run)


def _void(run: Run, today: Today) -> str | None:
    recorded = run.binding and run.binding.setting
    if isinstance(recorded, Mapping):
        if changes := list(setting.changes(recorded, today.setting, today.other_pins)):
            return f"{some(changes)} since the run"
        if today.carries_over:
            return None
    return "; ".join(_other_hashes(run, today)) or None


def by_keys(run: Run, binding: Binding, today: Today) -> Sorted:
    recorded, wanted, is_of_today = binding.keys, today.keys, today.has_hashes_of(run)
    current, outdated, removed = [], {}, 0
    for result in run.results:
        id_ = result.scenario
        was, now = recorded.get(id_), wanted.get(id_)
        if id_ in run.edited_rows:
            outdated[id_] = "its verdict was edited"
        elif was == now or (was is None and is_of_today):
            # A result has no key if the config did not yet tell it apart when the run was bound.
            current.append(result)
        elif now is None:
            removed += 1
        elif was is None:
            outdated[id_] = "the run recorded no key for it, and the corpus or the oracle changed"
        else:
            outdated[id_] = keys.change(was, now)
    return Sorted(run._replace(results=current), outdated, None, removed)


def _recorded(run: Run) -> dict[str, frozenset[str]]:
    """Every hash that the file or its run manifest has, by what it is of."""
    corpus, oracle = run.corpus_hashes, run.oracle_hashes
    if run.binding:
        corpus, oracle = corpus | {run.binding.corpus_hash}, oracle | {run.binding.oracle_hash}
    return {
        "corpus": frozenset(map(hashing.normalised, corpus)),
        "oracle": frozenset(map(hashing.normalised, oracle)),
    }


def _other_hashes(run: Run, today: Today) -> Iterator[str]:
    current = {"corpus": today.corpus.hash, "oracle": today.oracle_hash}
    for name, recorded in _recorded(run).items():
        if others := sorted(recorded - {current[name]}):
            was, now = some([short_hash(text) for text in others]), short_hash(current[name])
            yield f"the run used {name} {was}; the {name} is now {now}"


def faults(run: Run, today: Today) -> Iterator[Finding]:
    """What is wrong with a file's binding, so that no other file can make up for it."""
    recorded = _recorded(run)
    if absent := [f"{name} hash" for name, hashes in recorded.items() if not hashes]:
        yield about(run, "unbound-results", f"the results record no {' and no '.join(absent)}")
    if run.edited:
        yield about(run, "stale-results", "the results changed after `skewguard run` bound them")
    if not _is_one_run(run, today):
        for problem in _other_hashes(run, today):
            yield about(run, "stale-results", problem)
    if today.unhashed and not absent and _has_only_todays_hashes(run, today):
        problem = f"the results record only the two hashes, which do not cover {today.unhashed}"
        yield about(run, "unbound-results", problem)


def _has_only_todays_hashes(run: Run, today: Today) -> bool:
    has_setting = run.binding is not None and run.binding.setting is not None
    return not has_setting and today.has_hashes_of(run)


def _is_one_run(run: Run, today: Today) -> bool:
    """Whether it is plainly one run of this suite, which may then be merely out of date."""
    for hashes in _recorded(run).values():
        if len(hashes) != 1 or not re.fullmatch(r"(blake3|sha256):[0-9a-f]{64}", min(hashes)):
            return False
    if run.binding:
        return bool(run.results) or run.binding.setting is not None
    return any(result.scenario in today.corpus.pins for result in run.results)


def about(run: Run, rule: str, message: str) -> Finding:
    return Finding(rule, message, run.path, 1)
