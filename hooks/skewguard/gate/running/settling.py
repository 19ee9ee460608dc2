"""Ends a run: binds what the harness wrote, and puts the other files back.

A `run` that was killed is ended in the same way, by the next `run` or `gate`.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple

from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern
from skewguard.base.report import Advice
from skewguard.base.wording import some
from skewguard.config.context import Context
from skewguard.gate import run_manifest
from skewguard.gate.binding import Binding, Ending
from skewguard.gate.running import binding_files, endings, journal, shelf, stamps, unique_names
from skewguard.gate.running.binding_files import Moved
from skewguard.gate.running.journal import Journal, Record
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo import locks
from skewguard.repo.disk import copy_file, move_file, write_file


class Settled(NamedTuple):
    written: list[str]  # by their final names
    bindings: dict[str, Binding]
    moved: str | None  # what changed meanwhile, so that nothing was bound
    advice: list[Advice]


def recover(context: Context) -> list[Advice]:
    """The caller has the journals to itself."""
    advice = []
    for killed in journal.all_in(context.repo):
        if locks.is_held(killed.lock_path):
            continue
        if not os.path.exists(killed.record_path):  # before its first step, or after its last
            shelf.discard(killed)
            continue
        settled = settle(context, killed)
        note = "A `skewguard run` was killed. The results that it had set aside are back."
        if settled.written:
            note += f" Its harness had written {some(settled.written)}."
        advice += [Advice(note), *settled.advice]
    return advice


def settle(context: Context, run: Journal) -> Settled:
    bindings: dict[str, Binding] = {}
    moved = None
    if run.record.placed is None:
        written = stamps.written(run)
        try:
            bindings = _bindings(context, run.record, written)
        except Moved as error:
            moved = str(error)
        _decide(run, written, bindings)
    placed = run.record.placed or {}
    for path, final in placed.items():
        _place(run, path, final)
    _drop_orphans(run)
    shelf.put_back(run)
    advice = []
    if kept := shelf.clear(run):
        advice = [Advice(f"The results that this replaced are kept in {kept}")]
    return Settled(list(placed.values()), bindings, moved, advice)


def _bindings(context: Context, record: Record, written: Sequence[str]) -> dict[str, Binding]:
    if not written:
        return {}
    ending = Ending(*record.ending) if record.ending else endings.KILLED
    try:
        snapshot = context.worktree()
        config = context.config_in(snapshot, record.folder)
        for suite in config.suites:
            if suite.name == record.suite:
                state = SuiteState(snapshot, config, suite, context.cache)
                return binding_files.bindings(state, record, ending, written)
    except CannotCheck as error:
        raise Moved(error.path or "the suite") from None
    raise Moved("the config")


def _decide(run: Journal, written: Sequence[str], bindings: dict[str, Binding]) -> None:
    """All that needs room on the disk. What follows only moves files."""
    record = run.record
    placed = {path: _final_name(run, path) for path in written}
    for path, binding in bindings.items():
        write_file(run.pending(path), run.pending(path), run_manifest.render(binding))
    _undo_emptying(run, written)
    if placed:
        run.save(record._replace(placed=placed))


def _final_name(run: Journal, path: str) -> str:
    record = run.record
    if record.top_up is None or path not in record.aside:
        return path
    token, gated = run.name.rpartition("-")[2], list(map(Pattern, record.gated))
    return unique_names.beside(path, token, gated)


def _undo_emptying(run: Journal, written: Sequence[str]) -> None:
    """Where verdicts were emptied for a harness that then wrote nothing."""
    before, now = run.record.stamps or {}, stamps.take(run)
    for path in run.record.emptied:
        if path not in written and path in before and before[path] == now.get(path):
            copy_file(run.on_shelf(path), os.path.realpath(run.repo.on_disk(path)))


def _place(run: Journal, path: str, final: str) -> None:
    on_disk = run.repo.on_disk
    if not os.path.lexists(on_disk(final)) and os.path.lexists(on_disk(path)):
        move_file(on_disk(path), on_disk(final))
    if os.path.exists(run.pending(path)) and os.path.exists(on_disk(final)):
        manifest = run_manifest.name_for(final, on_disk(final))
        for name in run_manifest.names(final):
            if name != manifest and os.path.lexists(on_disk(name)):
                os.unlink(on_disk(name))
        move_file(run.pending(path), on_disk(manifest))


def _drop_orphans(run: Journal) -> None:
    """The manifests of files that the harness deleted, as Inspect does a log that it retried."""
    on_disk = run.repo.on_disk
    for path in run.record.copied:
        for name in run_manifest.names(path):
            is_orphan = os.path.lexists(on_disk(name)) and not os.path.lexists(on_disk(path))
            if is_orphan and os.path.lexists(run.on_shelf(name)):
                os.unlink(on_disk(name))
