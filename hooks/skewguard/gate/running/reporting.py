"""What `run` says when the harness has ended."""

import os
from collections.abc import Sequence

from skewguard.base.errors import CannotCheck
from skewguard.base.findings import Finding
from skewguard.base.report import FINDINGS, Advice, Report
from skewguard.base.wording import count, shell_word, some
from skewguard.gate import stored_results
from skewguard.gate.binding import Ending
from skewguard.gate.results_files import Disk
from skewguard.gate.running import shelf
from skewguard.gate.running.journal import Record
from skewguard.gate.running.settling import Settled
from skewguard.gate.runs import Run
from skewguard.lockstep.suite_state import SuiteState


def report(state: SuiteState, record: Record, ending: Ending, settled: Settled) -> Report:
    status, suite = ending.status or 0, state.suite
    if settled.moved:
        message = f"{settled.moved} changed while the harness ran"
        moved = Finding("stale-results", message, suite.manifest, 1, "skewguard check", suite.name)
        return Report("Nothing was bound.", FINDINGS, [moved], advice=settled.advice)
    if not settled.written:
        return _nothing_written(record, ending)

    total = len(state.corpus.pins)
    asked = total if record.top_up is None else len(record.top_up)
    summary = f"Bound {some(settled.written)} to this corpus and oracle."
    if why := _unfinished(settled):
        summary = f"Bound {some(settled.written)} as unfinished: {why}."
    elif record.top_up is not None:
        summary += f" Ran {count(asked, 'scenario')}, and kept the results of {total - asked:,}."
    data = {"bound": settled.written, "ran": asked, "kept": total - asked}
    advice = [*settled.advice, *_about_unasked(record, settled)]
    return Report(summary, status, advice=advice, data=data)


def _nothing_written(record: Record, ending: Ending) -> Report:
    status = ending.status or 0
    if ending.unfinished:
        return Report(f"Nothing was bound: {ending.unfinished}, and it wrote no results.", status)
    problem = f"the harness exited with {status} and wrote no results here"
    if record.copied and not status:
        problem += "; if it found all done, `run --stale` would say so and succeed"
    raise CannotCheck(problem, record.results[0])


def _unfinished(settled: Settled) -> str | None:
    endings = [binding.ending for binding in settled.bindings.values() if binding.ending]
    return next(filter(None, (ending.why_unfinished for ending in endings)), None)


def _about_unasked(record: Record, settled: Settled) -> list[Advice]:
    if record.top_up is None:
        return []
    bindings = [binding for binding in settled.bindings.values() if binding.verdicts is None]
    unasked = {id_ for binding in bindings for id_ in binding.keys}.difference(record.top_up)
    if not unasked:
        return []
    return [
        Advice(
            f"The harness also ran {count(len(unasked), 'scenario')} that it was not asked for. "
            "To spare those, have it read SKEWGUARD_IDS, take {ids}, or call skewguard.scenarios()."
        )
    ]


def about_unlisted(paths: Sequence[str]) -> list[Advice]:
    if not paths:
        return []
    problem = f"The command names {some(paths)}, which subject.files does not list"
    return [Advice(f"{problem}, so a change there would leave these results current.")]


def about_duplicates(state: SuiteState, record: Record, settled: Settled) -> list[Advice]:
    """A harness that names each file anew leaves the last whole run beside this one."""
    disk = Disk(state.snapshot.repo)
    older = sorted(filter(disk.has, {*record.aside, *record.copied}.difference(settled.written)))
    repeated = _repeated(state, older, settled) if older and record.top_up is None else []
    names = [name for path in repeated for name in shelf.with_manifest(path) if disk.has(name)]
    if not names:
        return []
    words = (shell_word(os.path.relpath(state.snapshot.repo.on_disk(name))) for name in names)
    problem = (
        "An earlier whole run has results for the same scenarios, and the gate takes only one."
    )
    return [Advice(f"{problem} To keep this one:", [f"rm -- {' '.join(words)}"])]


def _repeated(state: SuiteState, older: Sequence[str], settled: Settled) -> list[str]:
    ran = {id_ for binding in settled.bindings.values() for id_ in binding.keys}
    try:
        stored = stored_results.of_paths(state, Disk(state.snapshot.repo), older)
    except CannotCheck:
        return []  # the gate will say what is wrong with them
    return [run.path for run in stored.assessment.runs if _is_repeated(run, ran)]


def _is_repeated(run: Run, ran: set[str]) -> bool:
    if run.is_top_up or run.unfinished:
        return False
    return any(result.scenario in ran for result in run.results)
