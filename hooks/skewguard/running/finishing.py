"""Ends a run: binds what the harness wrote, and puts the other files back.

A `run` that was killed is ended in the same way, by the next `run` or `gate`.
"""

import json
import os
import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager

from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern
from skewguard.base.report import Advice
from skewguard.base.wording import some
from skewguard.config.context import Context
from skewguard.lockstep.lasting_keys import lasting_keys
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo import locks
from skewguard.repo.disk import copy_file, move_file, read_file, write_file
from skewguard.repo.git import Repo
from skewguard.results import failures, files, in_use, loading, run_manifest, setting, write_back
from skewguard.results.run_manifest import RunManifest, Setting
from skewguard.results.table import FAILED, Run
from skewguard.running import command, planning, watching
from skewguard.running.journal import Journal

KEYS = "keys.json"  # in a journal's folder: those of the scenarios that it asks for


class _Moved(Exception):
    """What the results were to be of changed while the harness ran."""


def exclusively(repo: Repo) -> AbstractContextManager[None]:
    """The lock for starting a run, or for finishing a killed one."""
    return locks.held(f"{in_use.home(repo)}.lock")


def recover(context: Context) -> list[Advice]:
    """Finishes the runs that were killed. The caller holds `exclusively`."""
    advice = []
    for home in in_use.journals(context.repo):
        if locks.is_held(os.path.join(home, in_use.LOCK)):
            continue
        if (record := in_use.record_in(home)) is None:
            shutil.rmtree(home, ignore_errors=True)
            continue
        killed = Journal(context.repo, home, **record)
        if killed.worktree == in_use.worktree(context.repo):
            *_, notes = finish(context, killed)
            note = "A `skewguard run` was killed. The results that it had set aside are back."
            if killed.placed:
                note += f" Its harness had written {some(list(killed.placed.values()))}."
            advice += [Advice(note), *notes]
            continue
        is_gone = not os.path.isdir(os.path.join(context.repo.common_dir, killed.worktree))
        if is_gone and (kept := killed.close()):
            note = "A `skewguard run` was killed in a worktree that is now gone."
            advice.append(Advice(f"{note} The results that it had set aside are in {kept}"))
    return advice


def finish(context: Context, run: Journal) -> tuple[list[Run], str | None, list[Advice]]:
    """Gives the files that it bound; what changed meanwhile, if that left none; and any notes."""
    bound, moved = [], None
    if run.placed is None:
        written = run.written()
        try:
            bound = _bound(_state(context, run), run, written) if written or run.restored else []
        except _Moved as error:
            moved = str(error)
        _decide(run, written, bound)
    for path in run.unbound:  # where they lay, they would fail every gate and hide old failures
        if not os.path.lexists(kept := run.saved(f"unbound/{path}")):
            move_file(run.repo.on_disk(path), kept)
    for path, final in (run.placed or {}).items():
        _place(run, path, final)
    run.put_back()
    _drop_orphans(run)
    what = "What the harness wrote is" if run.unbound else "The results that this replaced are"
    return bound, moved, [Advice(f"{what} kept in {kept}") for kept in [run.close()] if kept]


def _state(context: Context, run: Journal) -> SuiteState:
    """The suite as it is after the run."""
    try:
        snapshot = context.worktree()
        config = context.config_in(snapshot, run.folder)
        for suite in config.suites:
            if suite.name == run.suite:
                state = SuiteState(snapshot, config, suite, context.cache)
                _ = state.corpus, state.oracle_hash, setting.of(state)
                return state
    except CannotCheck as error:
        raise _Moved(f"{error.path or 'the suite'} changed") from None
    raise _Moved("the config changed")


def _bound(state: SuiteState, run: Journal, written: Sequence[str]) -> list[Run]:
    """A file that cannot be read yet is bound too, so that a config slip voids no paid run."""
    if run.restored:
        raise _Moved(f"git put old results in {some(run.restored)}")
    unmoved, keys = _setting_and_keys(state, run, written)
    status, unfinished, *_ = run.ending or (None, "`skewguard run` was killed")
    opened = (files.ResultsFile(files.Disk(run.repo), path, state.cache) for path in written)
    read = {file: loading.read(state, file, broke_off=status != 0) for file in opened}
    shows_failure = bool(status) and any(loading.shows_failure(state, *one) for one in read.items())
    lasting = _lasting_keys(state, read.values(), keys)
    earlier = _taken_over(run, read.values())
    replaced = {record["subject"]: record for record in run.replaced}
    for file, own in read.items():
        # Where its own scenarios cannot be told, it gets the keys of all that were asked for.
        ids = {result.scenario for result in own.results} & keys.keys()
        if not ids and (own.error or own.results or own.left_out):
            ids = keys.keys() & run.asked(keys)
        own.manifest = RunManifest(
            suite=run.suite,
            subject=run.subject,
            corpus_hash=run.corpus_hash,
            oracle_hash=run.oracle_hash,
            results_hash=loading.results_hash(file),
            top_up=run.top_up is not None,
            status=status,
            unfinished=unfinished,
            shows_failure=shows_failure,
            setting=unmoved,
            keys={id_: keys[id_] for id_ in sorted(ids)},
            verdicts=write_back.verdict_hashes(state, file)
            if file.path in state.corpus_paths
            else None,
            carried_over=run.carried_over.get(file.path, []),
            id=run.id,
            number=run.number,
            scenarios=run.scenarios,
            adds=run.adds,
            command=run.command,
            side_files=loading.side_hashes(own, file),
            failed={id_: lasting[id_] for id_ in sorted(_failed([own]) & lasting.keys())},
            failed_earlier=earlier,
            replaced=replaced.pop(run.subject or own.subject, None),
        )
        own.unfinished = loading.why_unfinished(state, own, file, own.manifest) or own.unfinished
        earlier = []  # one file of a run holds them
    return list(read.values())


def _failed(runs: Iterable[Run]) -> set[str]:
    return {result.scenario for run in runs for result in run.results if result.outcome in FAILED}


def _lasting_keys(
    state: SuiteState, runs: Iterable[Run], keys: Mapping[str, str]
) -> dict[str, list[str]]:
    if state.suite.subject_files is None:
        return {}
    today = setting.keys_of(state)
    return lasting_keys(
        state, {id_ for id_ in _failed(runs) if keys.get(id_, "") == today.get(id_)}
    )


def _taken_over(run: Journal, written: Collection[Run]) -> list[failures.Record]:
    """Its own subject's failures, and those of any other whose file it has replaced."""
    own = {run.subject or file.subject for file in written}
    replaced = {file.path for file in written if run.replaces or file.path in run.copied}
    replaced.update(path for path in run.copied if not os.path.lexists(run.repo.on_disk(path)))
    return failures.merged(
        {key: value for key, value in record.items() if key != "files"}
        for record in run.failures
        if record["subject"] in own or replaced.intersection(record["files"])
    )


def _setting_and_keys(
    state: SuiteState, run: Journal, written: Sequence[str]
) -> tuple[Setting, Mapping[str, str]]:
    """What the results are of, unless that changed while the harness ran."""
    rewritten = watching.rewritten(run)
    is_as_it_was = (state.corpus.hash, state.oracle_hash) == (run.corpus_hash, run.oracle_hash)
    if not run.ending and (rewritten or not is_as_it_was) and run.inputs and not run.written_back:
        # It was killed, and people may have gone on working since.
        last = max(os.stat(run.repo.on_disk(path)).st_mtime_ns for path in written)
        if all(time > last for time in rewritten.values()):
            return run.setting, json.loads(read_file(run.path_of(KEYS), KEYS))
    if state.oracle_hash != run.oracle_hash:
        raise _Moved("the oracle changed")
    if state.corpus.hash != run.corpus_hash:
        raise _Moved("the corpus changed")
    unmoved = {group: _unmoved(state, group, pins) for group, pins in run.setting.items() if pins}
    if rewritten:
        raise _Moved(f"{some(sorted(rewritten))} changed and changed back")
    return unmoved, setting.keys_of(state)


def _unmoved(state: SuiteState, group: str, pins: Mapping[str, str]) -> dict[str, str]:
    """A file that is new may be output. The gate names it, and removing it voids nothing."""
    listed = setting.of(state).get(group, {})
    now = dict(listed)
    if group in (setting.SUBJECT_FILES, setting.UNTRACKED):
        now |= setting.pins_named(state, frozenset(pins.keys() - listed.keys()))
        # What only the command names and the harness changes is its output, unless it is code.
        pins = {
            name: pin
            for name, pin in pins.items()
            if now.get(name) == pin or name in listed or command.is_code(name)
        }
    if moved := dict(pins.items() - now.items()):
        raise _Moved(f"{some(sorted(moved))} changed")
    return dict(pins)


def _decide(run: Journal, written: Sequence[str], bound: Sequence[Run]) -> None:
    """Does all that needs room on the disk. What follows only moves files."""
    placed, gated = {file.path: file.path for file in bound}, list(map(Pattern, run.gated))
    for file in bound:
        # Another shard may write any name, except one with a time that pairs it with side files.
        if (file.path in run.aside and not run.replaces) or (run.shard and not file.side_files):
            placed[file.path] = planning.name_beside(file.path, run.id, gated)
        assert file.manifest
        pending = run.path_of("pending", file.path)
        write_file(pending, pending, run_manifest.render(file.manifest))
    before, now = run.stamps or {}, run.take_stamps()
    for path in run.emptied:  # for a harness that then wrote nothing
        if path not in written and path in before and before[path] == now.get(path):
            copy_file(run.saved(path), os.path.realpath(run.repo.on_disk(path)))
    if written:
        run.save(placed=placed, unbound=[] if bound else sorted({*written} - {*run.written_back}))


def _place(run: Journal, path: str, final: str) -> None:
    on_disk, pending = run.repo.on_disk, run.path_of("pending", path)
    if not os.path.lexists(on_disk(final)) and os.path.lexists(on_disk(path)):
        move_file(on_disk(path), on_disk(final))
    if os.path.exists(pending) and os.path.exists(on_disk(final)):
        manifest = run_manifest.name_for(final, on_disk(final))
        for name in run_manifest.names(final):
            if name != manifest and os.path.lexists(on_disk(name)):
                os.unlink(on_disk(name))
        move_file(pending, on_disk(manifest))


def _drop_orphans(run: Journal) -> None:
    """Removes the manifests of files that the harness deleted, as Inspect does a retried log."""
    on_disk = run.repo.on_disk
    for path in run.copied:
        for name in run_manifest.names(path):
            is_orphan = os.path.lexists(on_disk(name)) and not os.path.lexists(on_disk(path))
            if is_orphan and os.path.lexists(run.saved(name)):
                os.unlink(on_disk(name))
