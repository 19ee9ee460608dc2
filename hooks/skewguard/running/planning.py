"""Decides, before anything is spent or moved, what to run and what the harness may see."""

import posixpath
from collections.abc import Sequence

from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern, any_match, may_overlap
from skewguard.base.wording import shell_word, some
from skewguard.gate import advice
from skewguard.gate.evaluation import Evaluation
from skewguard.lockstep.suite_state import SuiteState
from skewguard.results import files, loading, write_back
from skewguard.results.table import Run
from skewguard.running.journal import Journal


def whole(plan: Journal, stored: Evaluation) -> dict[str, set[str]]:
    """Plans a whole run, which may resume a file only if all of it is current and its own.

    Gives, for each file that is corpus and results at once, the scenarios that keep their verdict.
    """
    mismatched = {fault.path for fault in stored.faults if fault.rule == "mismatched-result"}
    kept, aside, copied = {}, [], []
    for run in stored.files:
        is_own = run.given_subject == plan.subject or run.names == [plan.subject]
        is_usable = is_own and not (run.faults or run.error)
        if run.path in stored.state.corpus_paths:
            kept[run.path] = {result.scenario for result in run.current if is_usable}
        elif is_usable and _is_wholly_current(run) and run.path not in mismatched:
            copied.append(run.path)
        else:
            aside.append(run.path)
    plan.aside, plan.copied = aside, [*copied, *kept]
    return kept


def _is_wholly_current(run: Run) -> bool:
    """Rows that `where` hides, and hashes in the file itself, are vouched for only as a whole."""
    if run.void or len(run.current) < len(run.results):
        return False
    return run.has_todays_hashes or not (run.left_out or run.records_hashes)


def top_up(plan: Journal, stored: Evaluation) -> dict[str, set[str]]:
    """Plans a top-up, whose harness sees no results and so replaces none. Gives as `whole`."""
    state, outcomes = stored.state, stored.coverage.outcomes
    if state.suite.subject_files is None:
        raise CannotCheck(
            "--stale keeps old results, so it must know what they depend on; under the suite, list "
            "the prompts, agent code and harness as `subject: {files: [...]}`, or [] for none",
            state.config.path,
        )
    paths = files.all_matching(files.store_of(state.snapshot), map(Pattern, plan.results))
    plan.aside = [path for path in paths if path not in state.corpus_paths]
    plan.copied = sorted(state.corpus_paths.intersection(paths))
    _check_names(state, plan)
    _check_curable(stored, plan.subject)

    written_back = [run for run in stored.used if run.path in state.corpus_paths]
    plan.top_up = write_back.still_wanted(
        stored.coverage.wanted(state.corpus), written_back, outcomes
    )
    kept = outcomes.keys() - set(plan.top_up) if plan.copied else set()
    plan.carried_over = {run.path: write_back.carried_over(run, kept) for run in written_back}
    return dict.fromkeys(plan.copied, kept)


def name_beside(path: str, token: str, gated: Sequence[Pattern]) -> str:
    """A new name for a file whose name is taken: one that the gate reads, if there is one."""
    folder, name = posixpath.split(path)
    stem, extension = posixpath.splitext(name)
    first, dot, rest = name.partition(".")
    names = (f"{stem}-{token}{extension}", f"{first}-{token}{dot}{rest}", f"{token}-{name}")
    paths = [posixpath.join(folder, unique) for unique in names]
    return next((unique for unique in paths if any_match(gated, unique)), paths[0])


def _check_names(state: SuiteState, plan: Journal) -> None:
    gated = list(map(Pattern, plan.gated))
    for path in plan.results:
        if not any(may_overlap(Pattern(path), other) for other in gated):
            problem = f"gate.results does not match {path}, so no top-up there would count"
            raise CannotCheck(f"{problem}; add it to gate.results", state.config.path)
    for path in plan.aside:
        if not any_match(gated, name_beside(path, "0a1b2c3d", gated)):
            raise CannotCheck(
                f"a top-up gets a name of its own beside {path}, which gate.results would not "
                "match; keep the results in a folder, and name that folder",
                state.config.path,
            )


def _check_curable(stored: Evaluation, subject: str | None) -> None:
    loading.check_readable(stored.files)
    for fault in stored.faults:
        problem = f"{fault.message} ({fault.rule}), which no top-up can mend."
        raise CannotCheck(f"{problem} {advice.cure(fault.rule)}", fault.path, fault.line)
    for run in stored.used:
        if subject is None and (given := run.given_subject):
            cure = f"to add to them, pass --subject {shell_word(given)}"
            raise CannotCheck(f"these results are of {given}; {cure}", run.path)
        if subject is not None and run.names != [subject]:
            problem = f"these results are of {some(run.names) or 'no subject'}, not of {subject}"
            raise CannotCheck(
                f"{problem}; run without --stale, or with --results of its own", run.path
            )
