"""Makes the run manifest of each file that a harness wrote."""

from collections.abc import Mapping, Sequence

from skewguard.base import hashing
from skewguard.base.errors import CannotCheck
from skewguard.base.wording import some
from skewguard.gate import setting, today, written_back
from skewguard.gate.binding import Binding, Ending, Setting
from skewguard.gate.loading import Loader
from skewguard.gate.results_files import Disk
from skewguard.gate.running import command_files
from skewguard.gate.running.journal import Record
from skewguard.gate.runs import Run
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo.disk import chunks


class Moved(Exception):
    """What the results were to be of changed while the harness ran."""


def bindings(
    state: SuiteState, record: Record, ending: Ending, paths: Sequence[str]
) -> dict[str, Binding]:
    """`state` is the suite as it is after the run."""
    unmoved = _unmoved_setting(state, record)
    disk = Disk(state.snapshot.repo)
    loader, keys = Loader(disk, state), today.keys_of(state)
    runs = {path: _parsed(loader, path) for path in paths}
    if ending.status:
        ending = ending._replace(shows_failure=any(map(loader.shows_failure, runs.values())))
    found = {}
    for path, run in runs.items():
        found[path] = Binding(
            suite=record.suite,
            subject=record.subject,
            corpus_hash=record.corpus_hash,
            oracle_hash=record.oracle_hash,
            results_hash=hashing.results_hash(chunks(disk.open(path))),
            top_up=record.top_up is not None,
            ending=ending,
            setting=unmoved,
            keys=_keys(run, keys, record.top_up),
        )
        if path in state.corpus_paths:
            found[path] = found[path]._replace(
                verdicts=written_back.verdict_hashes(disk.read(path), path, state.suite.shape),
                carried_over=record.carried_over.get(path, []),
            )
    return found


def _parsed(loader: Loader, path: str) -> Run:
    """One that cannot be parsed yet is still bound, so that a config slip voids no paid run."""
    try:
        return loader.run(path)
    except CannotCheck:
        return Run(path, [])


def _keys(run: Run, keys: Mapping[str, str], top_up: Sequence[str] | None) -> dict[str, str]:
    """Of the file's own scenarios. Where those cannot be told, of all that were asked for."""
    ids = {result.scenario for result in run.results} & keys.keys()
    return {id_: keys[id_] for id_ in sorted(ids or top_up or keys)}


def _unmoved_setting(state: SuiteState, record: Record) -> Setting:
    if state.oracle_hash != record.oracle_hash:
        raise Moved("the oracle")
    if state.corpus.hash != record.corpus_hash:
        raise Moved("the corpus")
    recorded, now = dict(record.setting), dict(today.setting_of(state))
    if state.suite.subject_files is None:
        for group in (setting.SUBJECT_FILES, setting.UNTRACKED):
            now[group] = command_files.unchanged(state, recorded.get(group, {}))
            recorded[group] = _less_output(recorded.get(group, {}), now[group])
    for group, pins in recorded.items():
        # A file that is new may be output. The gate names it, and removing it voids nothing.
        if moved := dict(pins.items() - now.get(group, {}).items()):
            raise Moved(some(sorted(moved)))
    return {group: pins for group, pins in recorded.items() if pins}


def _less_output(named: Mapping[str, str], unchanged: Mapping[str, str]) -> dict[str, str]:
    """A file that the command names and the harness changes is its output, unless it is code."""
    return {
        name: pin for name, pin in named.items() if name in unchanged or command_files.is_code(name)
    }
