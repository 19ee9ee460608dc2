"""Ends a run: binds what the harness wrote, and puts the other files back.

A `run` that was killed is ended in the same way, by the next `run` or `gate`.
"""

import os
import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager

from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern
from skewguard.base.report import Advice
from skewguard.base.wording import some
from skewguard.config.context import Context
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo import locks
from skewguard.repo.disk import copy_file, move_file, write_file
from skewguard.repo.git import Repo
from skewguard.results import files, in_use, loading, run_manifest, setting, write_back
from skewguard.results.run_manifest import RunManifest, Setting
from skewguard.running import command, planning
from skewguard.running.journal import Journal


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
        *_, notes = finish(context, killed)
        note = "A `skewguard run` was killed. The results that it had set aside are back."
        if killed.placed:
            note += f" Its harness had written {some(list(killed.placed.values()))}."
        advice += [Advice(note), *notes]
    return advice


def finish(context: Context, run: Journal) -> tuple[list[RunManifest], str | None, list[Advice]]:
    """Gives the new run manifests; what changed meanwhile, if that left none; and any notes."""
    manifests, moved = {}, None
    if run.placed is None:
        written = run.written()
        try:
            manifests = _manifests(context, run, written) if written else {}
        except _Moved as error:
            moved = str(error)
        _decide(run, written, manifests)
    for path, final in (run.placed or {}).items():
        _place(run, path, final)
    _drop_orphans(run)
    run.put_back()
    kept = run.close()
    notes = [Advice(f"The results that this replaced are kept in {kept}")] if kept else []
    return list(manifests.values()), moved, notes


def _manifests(context: Context, run: Journal, written: Sequence[str]) -> dict[str, RunManifest]:
    try:
        snapshot = context.worktree()
        config = context.config_in(snapshot, run.folder)
        for suite in config.suites:
            if suite.name == run.suite:
                return _bound(SuiteState(snapshot, config, suite, context.cache), run, written)
    except CannotCheck as error:
        raise _Moved(error.path or "the suite") from None
    raise _Moved("the config")


def _bound(state: SuiteState, run: Journal, written: Sequence[str]) -> dict[str, RunManifest]:
    """A file that cannot be read yet is bound too, so that a config slip voids no paid run."""
    unmoved, keys = _unmoved_setting(state, run), setting.keys_of(state)
    status, unfinished, *_ = run.ending or (None, "`skewguard run` was killed")
    opened = (files.ResultsFile(files.Disk(run.repo), path, state.cache) for path in written)
    read = {file: loading.read(state, file) for file in opened}
    shows_failure = bool(status) and any(loading.shows_failure(state, *one) for one in read.items())
    manifests = {}
    for file, own in read.items():
        # Where its own scenarios cannot be told, it gets the keys of all that were asked for.
        ids = {result.scenario for result in own.results} & keys.keys() or run.top_up or keys
        is_corpus = file.path in state.corpus_paths
        manifests[file.path] = RunManifest(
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
            verdicts=write_back.verdict_hashes(state, file) if is_corpus else None,
            carried_over=run.carried_over.get(file.path, []),
        )
    return manifests


def _unmoved_setting(state: SuiteState, run: Journal) -> Setting:
    if state.oracle_hash != run.oracle_hash:
        raise _Moved("the oracle")
    if state.corpus.hash != run.corpus_hash:
        raise _Moved("the corpus")
    recorded, now = dict(run.setting), dict(setting.of(state))
    if state.suite.subject_files is None:
        for group in (setting.SUBJECT_FILES, setting.UNTRACKED):
            named = recorded.get(group, {})
            now[group] = setting.pins_named(state, frozenset(named))
            # A named file that the harness changes is its output, unless it is code.
            recorded[group] = {
                name: pin
                for name, pin in named.items()
                if now[group].get(name) == pin or command.is_code(name)
            }
    for group, pins in recorded.items():
        # A file that is new may be output. The gate names it, and removing it voids nothing.
        if moved := dict(pins.items() - now.get(group, {}).items()):
            raise _Moved(some(sorted(moved)))
    return {group: pins for group, pins in recorded.items() if pins}


def _decide(run: Journal, written: Sequence[str], manifests: dict[str, RunManifest]) -> None:
    """Does all that needs room on the disk. What follows only moves files."""
    placed = {path: path for path in written}
    if run.top_up is not None:
        token, gated = run.home.rpartition("-")[2], list(map(Pattern, run.gated))
        placed |= {
            path: planning.name_beside(path, token, gated) for path in placed.keys() & run.aside
        }
    for path, manifest in manifests.items():
        pending = run.path_of("pending", path)
        write_file(pending, pending, run_manifest.render(manifest))
    before, now = run.stamps or {}, run.take_stamps()
    for path in run.emptied:  # for a harness that then wrote nothing
        if path not in written and path in before and before[path] == now.get(path):
            copy_file(run.saved(path), os.path.realpath(run.repo.on_disk(path)))
    if placed:
        run.save(placed=placed)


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
