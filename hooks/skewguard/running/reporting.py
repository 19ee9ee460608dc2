"""What `run` says when the harness has ended."""

import os
from collections.abc import Iterator, Sequence

from skewguard.base.errors import CannotCheck
from skewguard.base.findings import Finding
from skewguard.base.report import FINDINGS, Advice, Report
from skewguard.base.wording import count, shell_word, some
from skewguard.gate.evaluation import Evaluation
from skewguard.lockstep.suite_state import SuiteState
from skewguard.results import conditions
from skewguard.results.table import Run
from skewguard.running.journal import Journal, with_manifest


def report(state: SuiteState, run: Journal, bound: Sequence[Run], moved: str | None) -> Report:
    assert run.ending
    suite, (status, unfinished) = state.suite, run.ending
    if moved:
        finding = Finding("stale-results", f"{moved} while the harness ran", suite.manifest, 1)
        summary = "No run was recorded, and the stored results are as they were. Run it again."
        return Report(
            summary, FINDINGS, [finding._replace(fix="skewguard check", suite=suite.name)]
        )
    if not run.placed:
        if unfinished:
            return Report(f"No run was recorded: {unfinished}, and it wrote no results.", status)
        problem = f"the harness exited with {status} and wrote no results here"
        if run.copied and not status:
            problem += "; if it found all done, `run --stale` would say so and succeed"
        raise CannotCheck(problem, run.results[0])

    written, asked = list(run.placed.values()), run.asked(state.corpus.pins)
    ran, kept = len(_scenarios(bound).intersection(asked)), len(state.corpus.pins) - len(asked)
    summary = f"Recorded {some(written)} as a run of this corpus and oracle."
    if why := next((file.unfinished for file in bound if file.unfinished), None):
        summary = f"Recorded {some(written)} as unfinished: {why}."
    elif error := next((file.error for file in bound if file.error), None):
        summary += f" The gate cannot read it yet: {error}"
    elif ran < len(asked):
        summary += f" Ran {ran:,} of the {count(len(asked), 'scenario')} that it was asked for."
    elif run.shard:
        summary += " Ran {} in shard {}/{}.".format(count(ran, "scenario"), *run.shard)
    elif run.top_up is not None:
        summary += f" Ran {count(ran, 'scenario')}, and kept the results of {kept:,}."
    return Report(summary, status, data={"bound": written, "ran": ran, "kept": kept})


def _scenarios(files: Sequence[Run]) -> set[str]:
    return {result.scenario for file in files for result in file.results}


def advice(stored: Sequence[Evaluation], run: Journal, bound: Sequence[Run]) -> Iterator[Advice]:
    own_files = [file for file in bound if file.path not in run.written_back]
    ids = stored[0].state.corpus.pins.keys()
    if unasked := (_scenarios(own_files) & ids).difference(run.asked(ids)):
        yield Advice(
            f"The harness also ran {count(len(unasked), 'scenario')} that it was not asked for. "
            "To spare those, have it read SKEWGUARD_IDS, take {ids}, or call skewguard.scenarios()."
        )
    subjects = {run.subject or file.subject for file in bound}
    for before in stored:
        if before.subject in subjects and run.is_whole:
            yield from _on_older_files(before, run, bound)
        if (
            before.subject in subjects
            and before.failures
            and run.failures
            and before.fails_by_failures
        ):
            yield Advice(
                "The stored results fell short of the gate, and running the same system again does "
                "not clear their failures. If the system has really changed, pass a new --subject."
            )


def _on_older_files(before: Evaluation, run: Journal, bound: Sequence[Run]) -> Iterator[Advice]:
    """A harness that names each file anew leaves the last whole run beside this one."""
    ran = _scenarios(bound)

    def is_in_the_way(file: Run) -> bool:
        if any(conditions.differing(file.digests, new.digests) for new in bound if new.results):
            return True
        is_plain = not (file.is_top_up or file.unfinished or (file.manifest and file.manifest.adds))
        return is_plain and any(result.scenario in ran for result in file.current)

    older = [file for file in before.used if file.path not in (run.placed or {})]
    names = [name for file in filter(is_in_the_way, older) for name in with_manifest(file.path)]
    on_disk = filter(os.path.isfile, map(run.repo.on_disk, names))
    if words := [shell_word(os.path.relpath(name)) for name in on_disk]:
        problem = (
            "An earlier whole run has results for the same scenarios, and the gate takes only one."
        )
        yield Advice(f"{problem} To keep this one:", [f"rm -- {' '.join(words)}"])
