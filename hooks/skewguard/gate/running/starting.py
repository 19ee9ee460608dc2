"""Checks, plans, sets old results aside, and starts the harness."""

import os
import time
from collections.abc import Sequence
from typing import NamedTuple

from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern
from skewguard.base.report import FINDINGS, Advice, Report
from skewguard.base.wording import count
from skewguard.config import RUN_MANIFEST_SUFFIX
from skewguard.config.context import Context
from skewguard.gate import ignored_files, launching, results_files, run_manifest, today
from skewguard.gate.running import (
    command_files,
    endings,
    journal,
    planning,
    reporting,
    settling,
    shelf,
    stamps,
    wanted_ids,
)
from skewguard.gate.running.journal import Journal, Record
from skewguard.gate.running.planning import Plan
from skewguard.lockstep import checking
from skewguard.lockstep.suite_state import SuiteState, one_suite, worktree_states
from skewguard.repo import locks
from skewguard.repo.disk import move_file, write_file
from skewguard.repo.git import Repo


class Request(NamedTuple):
    command: Sequence[str]
    results: Sequence[Pattern]  # in place of `gate.results`
    subject: str | None
    is_top_up: bool
    keeps_stdout: bool  # for a report that a program reads


class _Ready(NamedTuple):
    state: SuiteState
    plan: Plan
    command: list[str]
    ids: bytes | None
    journal: Journal
    lock: int


def run(context: Context, request: Request) -> Report:
    with journal.exclusively(context.repo):
        notes = settling.recover(context)
        ready = _prepare(context, request)
    report = ready if isinstance(ready, Report) else _carry_out(context, request, ready)
    return report._replace(advice=[*notes, *report.advice])


def _prepare(context: Context, request: Request) -> _Ready | Report:
    """A report, if there is nothing to start. Nothing is moved or spent until this has ended."""
    states = worktree_states(context)
    state = one_suite([state for state in states if state.suite.gate] or states)
    patterns = request.results or state.suite.results
    if not patterns:
        raise CannotCheck("pass --results, or set gate.results", state.config.path)
    journal.check_none_on(context.repo, patterns, "wait, or give each run its own --results")
    if skew := checking.skew_findings(context, state):
        summary = "The corpus and its oracle are out of lockstep, so the harness was not started."
        return Report(summary, FINDINGS, skew, advice=checking.skew_advice(context, state, skew))
    ignored_files.check(state)

    _rename_manifests_beside_logs(context.repo, patterns)
    make_plan = planning.top_up if request.is_top_up else planning.whole
    plan = make_plan(state, patterns, request.subject)
    if not plan.wanted:
        total = len(state.corpus.pins)
        summary = f"Nothing to run: each of {count(total, 'scenario')} has a current result."
        return Report(summary, data={"bound": [], "ran": 0, "kept": total})
    command = wanted_ids.in_command(request.command, plan.wanted)
    ids = wanted_ids.as_lines(plan.wanted, is_needed=request.is_top_up)

    own = Journal(context.repo, f"{time.strftime('%Y%m%dT%H%M%S')}-{os.urandom(4).hex()}")
    lock = locks.take(own.lock_path)
    assert lock is not None
    own.save(_record(state, request, patterns, plan))
    return _Ready(state, plan, command, ids, own, lock)


def _rename_manifests_beside_logs(repo: Repo, patterns: Sequence[Pattern]) -> None:
    """Inspect takes a manifest that 0.1.0 named for a log, and stops."""
    for path in results_files.all_matching(results_files.Disk(repo), patterns):
        old = repo.on_disk(path + RUN_MANIFEST_SUFFIX)
        new = repo.on_disk(run_manifest.name_for(path, repo.on_disk(path)))
        if os.path.exists(old) and not os.path.lexists(new):
            move_file(old, new)


def _record(state: SuiteState, request: Request, patterns: Sequence[Pattern], plan: Plan) -> Record:
    setting = {group: dict(pins) for group, pins in today.setting_of(state).items()}
    if state.suite.subject_files is None:
        setting |= command_files.pins(state, command_files.named(state, request.command))
    return Record(
        folder=state.config.folder,
        suite=state.suite.name,
        subject=request.subject,
        results=[pattern.path for pattern in patterns],
        gated=[pattern.path for pattern in state.suite.results or patterns],
        corpus_hash=state.corpus.hash,
        oracle_hash=state.oracle_hash,
        setting=setting,
        top_up=plan.wanted if request.is_top_up else None,
        aside=plan.aside,
        copied=plan.copied,
        emptied=list(plan.emptied),
        carried_over=plan.carried_over,
    )


def _carry_out(context: Context, request: Request, ready: _Ready) -> Report:
    own = ready.journal
    try:
        variables = _set_the_stage(ready)
        exit_ = launching.launch(
            ready.command, context.folder, variables, keeps_stdout=request.keeps_stdout
        )
    except (CannotCheck, OSError, KeyboardInterrupt):
        settling.settle(context, own)
        raise
    ending = endings.of(exit_, request.command)
    try:
        own.save(own.record._replace(ending=list(ending)))
        settled = settling.settle(context, own)
    except (CannotCheck, OSError) as error:
        cure = (
            "Nothing is lost: once that is mended, `skewguard gate` binds and puts back the results"
        )
        raise CannotCheck(f"{error}. {cure}") from None
    report = reporting.report(ready.state, own.record, ending, settled)
    advice = [*report.advice, *_about_unlisted(ready.state, request)]
    return report._replace(
        advice=advice + reporting.about_duplicates(ready.state, own.record, settled)
    )


def _set_the_stage(ready: _Ready) -> dict[str, str]:
    """The harness's variables."""
    own, state = ready.journal, ready.state
    variables = {
        "SKEWGUARD_CORPUS_HASH": state.corpus.hash,
        "SKEWGUARD_ORACLE_HASH": state.oracle_hash,
        wanted_ids.SUITE_VARIABLE: state.suite.name,
        wanted_ids.FOLDER_VARIABLE: own.repo.on_disk(state.config.folder),
        wanted_ids.VARIABLE: "",
    }
    if ready.ids is not None:
        path = variables[wanted_ids.VARIABLE] = os.path.join(own.folder, "ids")
        write_file(path, path, ready.ids, durable=False)
    shelf.set_aside(own)
    for path, data in ready.plan.emptied.items():
        write_file(own.repo.on_disk(path), path, data)
    own.save(own.record._replace(stamps=stamps.take(own)))
    os.set_inheritable(ready.lock, True)  # so that it is held while the harness lives
    return variables


def _about_unlisted(state: SuiteState, request: Request) -> list[Advice]:
    if state.suite.subject_files is None:
        return []
    named = filter(command_files.is_code, command_files.named(state, request.command))
    return reporting.about_unlisted(sorted(set(named).difference(today.subject_paths(state))))
