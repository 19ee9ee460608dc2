"""Carries out a run: checks, plans, sets old results aside, starts the harness and reports."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from skewguard.base.errors import CannotCheck
from skewguard.base.findings import Finding
from skewguard.base.patterns import Pattern
from skewguard.base.report import FINDINGS, Advice, Report
from skewguard.base.wording import count, shell_word, some
from skewguard.config import RUN_MANIFEST_SUFFIX
from skewguard.config.context import Context
from skewguard.gate.evaluation import Evaluation, evaluate
from skewguard.lockstep import checking
from skewguard.lockstep.suite_state import SuiteState, one_suite, worktree_states
from skewguard.repo import locks
from skewguard.repo.disk import move_file, write_file
from skewguard.repo.git import Repo
from skewguard.results import files, in_use, run_manifest, setting, write_back
from skewguard.results.run_manifest import RunManifest
from skewguard.running import command, finishing, launching, planning
from skewguard.running.journal import Journal, with_manifest


class Request(NamedTuple):
    command: Sequence[str]
    results: Sequence[Pattern]  # in place of `gate.results`
    subject: str | None
    is_top_up: bool
    keeps_stdout: bool  # for a report that a program reads


def run(context: Context, request: Request) -> Report:
    with ExitStack() as alone:
        alone.enter_context(finishing.exclusively(context.repo))
        notes = finishing.recover(context)
        report = _run(context, request, alone)
    return report._replace(advice=[*notes, *report.advice])


def _run(context: Context, request: Request, alone: ExitStack) -> Report:
    """Closes `alone` once the plan is saved, so that other runs may start."""
    states = worktree_states(context)
    state = one_suite([state for state in states if state.suite.gate] or states)
    patterns = request.results or state.suite.results
    if not patterns:
        raise CannotCheck("pass --results, or set gate.results", state.config.path)
    in_use.check(context.repo, patterns, "wait, or give each run its own --results")
    if skew := checking.skew_findings(context, state):
        summary = "The corpus and its oracle are out of lockstep, so the harness was not started."
        return Report(summary, FINDINGS, skew, advice=checking.skew_advice(context, state, skew))

    _rename_manifests_beside_logs(context.repo, patterns)
    journal = _journal(state, request, patterns)
    seen = state.suite.results or patterns if request.is_top_up else patterns
    stored = evaluate(context, state, seen, purpose="run")
    kept = (planning.top_up if request.is_top_up else planning.whole)(journal, stored)
    emptied = write_back.emptied(state, kept)
    wanted = list(state.corpus.pins) if journal.top_up is None else journal.top_up
    if not wanted:
        total = len(state.corpus.pins)
        summary = f"Nothing to run: each of {count(total, 'scenario')} has a current result."
        return Report(summary, data={"bound": [], "ran": 0, "kept": total})
    words = command.with_ids(request.command, wanted)
    ids = command.ids_file(wanted, is_needed=request.is_top_up)

    lock = locks.take(journal.path_of(in_use.LOCK))
    assert lock is not None
    journal.save(emptied=list(emptied))
    alone.close()
    try:
        variables = _set_the_stage(journal, ids, emptied)
        os.set_inheritable(lock, True)  # so that it is held while the harness lives
        ended = launching.launch(
            words, context.folder, variables, keeps_stdout=request.keeps_stdout
        )
    except (CannotCheck, OSError, KeyboardInterrupt):
        finishing.finish(context, journal)
        raise
    try:
        journal.save(ending=(ended.status, command.why_unfinished(request.command, *ended)))
        manifests, moved, notes = finishing.finish(context, journal)
    except (CannotCheck, OSError) as error:
        cure = "once that is mended, `skewguard gate` binds and puts back the results"
        raise CannotCheck(f"{error}. Nothing is lost: {cure}") from None
    report = _report(state, journal, manifests, moved)
    return report._replace(advice=[*notes, *_advice(stored, request, journal, manifests)])


def _rename_manifests_beside_logs(repo: Repo, patterns: Sequence[Pattern]) -> None:
    """Inspect takes a manifest that 0.1.0 named for a log, and stops."""
    for path in files.all_matching(files.Disk(repo), patterns):
        old = repo.on_disk(path + RUN_MANIFEST_SUFFIX)
        new = repo.on_disk(run_manifest.name_for(path, repo.on_disk(path)))
        if os.path.exists(old) and not os.path.lexists(new):
            move_file(old, new)


def _journal(state: SuiteState, request: Request, patterns: Sequence[Pattern]) -> Journal:
    repo, pins = state.snapshot.repo, dict(setting.of(state))
    if state.suite.subject_files is None:
        pins |= command.pins(state, request.command)
    return Journal(
        repo,
        os.path.join(in_use.home(repo), f"{time.strftime('%Y%m%dT%H%M%S')}-{os.urandom(4).hex()}"),
        folder=state.config.folder,
        suite=state.suite.name,
        subject=request.subject,
        results=[pattern.path for pattern in patterns],
        gated=[pattern.path for pattern in state.suite.results or patterns],
        corpus_hash=state.corpus.hash,
        oracle_hash=state.oracle_hash,
        setting=pins,
    )


def _set_the_stage(
    journal: Journal, ids: bytes | None, emptied: dict[str, bytes]
) -> dict[str, str]:
    """Hides the old results, and gives the harness's variables."""
    ids_path = "" if ids is None else journal.path_of("ids")
    if ids is not None:
        write_file(ids_path, ids_path, ids, durable=False)
    journal.set_aside()
    for path, data in emptied.items():
        write_file(journal.repo.on_disk(path), path, data)
    journal.save(stamps=journal.take_stamps())
    return {
        "SKEWGUARD_CORPUS_HASH": journal.corpus_hash,
        "SKEWGUARD_ORACLE_HASH": journal.oracle_hash,
        command.SUITE_VARIABLE: journal.suite,
        command.FOLDER_VARIABLE: journal.repo.on_disk(journal.folder),
        command.IDS_VARIABLE: ids_path,
    }


def _report(
    state: SuiteState, journal: Journal, manifests: list[RunManifest], moved: str | None
) -> Report:
    assert journal.ending
    suite, (status, unfinished) = state.suite, journal.ending
    if moved:
        message = f"{moved} changed while the harness ran"
        finding = Finding(
            "stale-results", message, suite.manifest, 1, "skewguard check", suite.name
        )
        return Report("Nothing was bound.", FINDINGS, [finding])
    if not journal.placed:
        if unfinished:
            return Report(f"Nothing was bound: {unfinished}, and it wrote no results.", status)
        problem = f"the harness exited with {status} and wrote no results here"
        if journal.copied and not status:
            problem += "; if it found all done, `run --stale` would say so and succeed"
        raise CannotCheck(problem, journal.results[0])

    written, total = list(journal.placed.values()), len(state.corpus.pins)
    asked = total if journal.top_up is None else len(journal.top_up)
    summary = f"Bound {some(written)} to this corpus and oracle."
    if why := manifests[0].why_unfinished:
        summary = f"Bound {some(written)} as unfinished: {why}."
    elif journal.top_up is not None:
        summary += f" Ran {count(asked, 'scenario')}, and kept the results of {total - asked:,}."
    return Report(summary, status, data={"bound": written, "ran": asked, "kept": total - asked})


def _advice(
    stored: Evaluation, request: Request, journal: Journal, manifests: list[RunManifest]
) -> Iterator[Advice]:
    state = stored.state
    ran = {id_ for manifest in manifests if manifest.verdicts is None for id_ in manifest.keys}
    if journal.top_up is None:
        yield from _on_duplicates(stored, journal, ran)
    elif unasked := ran.difference(journal.top_up):
        yield Advice(
            f"The harness also ran {count(len(unasked), 'scenario')} that it was not asked for. "
            "To spare those, have it read SKEWGUARD_IDS, take {ids}, or call skewguard.scenarios()."
        )
    if state.suite.subject_files is not None:
        named = filter(command.is_code, command.named_files(state, request.command))
        if unlisted := sorted(set(named).difference(setting.subject_paths(state))):
            problem = f"The command names {some(unlisted)}, which subject.files does not list"
            yield Advice(f"{problem}, so a change there would leave these results current.")


def _on_duplicates(stored: Evaluation, journal: Journal, ran: set[str]) -> Iterator[Advice]:
    """A harness that names each file anew leaves the last whole run beside this one."""
    repeated = [
        journal.repo.on_disk(name)
        for run in stored.used
        if not (run.is_top_up or run.unfinished or run.path in (journal.placed or {}))
        if any(result.scenario in ran for result in run.current)
        for name in with_manifest(run.path)
    ]
    if words := [shell_word(os.path.relpath(name)) for name in repeated if os.path.isfile(name)]:
        problem = (
            "An earlier whole run has results for the same scenarios, and the gate takes only one."
        )
        yield Advice(f"{problem} To keep this one:", [f"rm -- {' '.join(words)}"])
