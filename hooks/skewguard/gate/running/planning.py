"""Decides, before anything is spent or moved, what to run and what the harness may see."""

from collections.abc import Sequence
from typing import NamedTuple

from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern, any_match, may_overlap
from skewguard.base.rules import RULES
from skewguard.base.wording import shell_word, some
from skewguard.gate import currency, echo, results_files, stored_results, today
from skewguard.gate.currency import Sorted, Today
from skewguard.gate.loading import Loader
from skewguard.gate.results_files import Disk
from skewguard.gate.running import emptying, unique_names
from skewguard.gate.runs import Run
from skewguard.gate.stored_results import StoredResults
from skewguard.lockstep.suite_state import SuiteState


class Plan(NamedTuple):
    wanted: list[str]
    aside: list[str]
    copied: list[str]
    emptied: dict[str, bytes]  # the new content of files that are corpus and results at once
    carried_over: dict[str, list[str]]  # the rows of those that keep an earlier run's verdict


def whole(state: SuiteState, patterns: Sequence[Pattern], subject: str | None) -> Plan:
    """A harness may resume from a file only if all of it is current, and of this subject."""
    disk = Disk(state.snapshot.repo)
    loader, paths = Loader(disk, state), results_files.all_matching(disk, patterns)
    runs = _readable(loader, paths)
    now, originals = today.read(state, runs), today.originals(state)
    current_ids, resumable = {}, set()
    for run in filter(lambda run: _is_usable(run, now, subject), runs):
        file = currency.sort(run, now)
        current_ids[run.path] = {result.scenario for result in file.run.results}
        if (
            _is_wholly_current(file, now)
            and not echo.check([run], originals, loader.gate.echo).findings
        ):
            resumable.add(run.path)

    plan = Plan(list(state.corpus.pins), [], [], {}, {})
    for path in paths:
        if path in state.corpus_paths:
            _write_back(plan, state, path, current_ids.get(path, set()))
        elif path in resumable:
            plan.copied.append(path)
        else:
            plan.aside.append(path)
    return plan


def _readable(loader: Loader, paths: Sequence[str]) -> list[Run]:
    runs = []
    for path in paths:
        binding = loader.binding(path)  # a damaged one is refused
        try:
            runs.append(loader.run(path, binding))
        except CannotCheck:
            continue
    return runs


def _is_usable(run: Run, now: Today, subject: str | None) -> bool:
    given = run.binding.subject if run.binding else None
    is_of_subject = given == subject or run.names == [subject]
    return is_of_subject and not any(currency.faults(run, now))


def _is_wholly_current(file: Sorted, now: Today) -> bool:
    """Rows that `where` hides, and hashes in the file itself, are vouched for only as a whole."""
    run = file.run
    if file.void or file.outdated or file.removed:
        return False
    return now.has_hashes_of(run) or not (run.left_out or run.corpus_hashes or run.oracle_hashes)


def _write_back(plan: Plan, state: SuiteState, path: str, kept: set[str]) -> None:
    plan.copied.append(path)
    if (emptied := emptying.without_verdicts(state, path, kept)) is not None:
        plan.emptied[path] = emptied


def top_up(state: SuiteState, patterns: Sequence[Pattern], subject: str | None) -> Plan:
    """The harness sees none of its results, so it cannot replace or resume any."""
    if state.suite.subject_files is None:
        raise CannotCheck(
            "--stale keeps old results, so it must know what they depend on; under the suite, list "
            "the prompts, agent code and harness as `subject: {files: [...]}`, or [] for none",
            state.config.path,
        )
    disk, gated = Disk(state.snapshot.repo), state.suite.results or patterns
    paths = results_files.all_matching(disk, patterns)
    aside = [path for path in paths if path not in state.corpus_paths]
    _check_names(state, patterns, gated, aside)
    stored = stored_results.of_paths(state, disk, results_files.all_matching(disk, gated))
    _check_curable(stored, subject)

    plan = Plan(_wanted(state, stored), aside, [], {}, {})
    for path in sorted(state.corpus_paths.intersection(paths)):
        kept = stored.assessment.coverage.outcomes.keys() - set(plan.wanted)
        _write_back(plan, state, path, kept)
        plan.carried_over[path] = _carried_over(stored, path, kept)
    return plan


def _wanted(state: SuiteState, stored: StoredResults) -> list[str]:
    """A file that is written back is resumed, so its rows count though its run did not finish."""
    assessment = stored.assessment
    resumed = {
        result.scenario
        for run in assessment.runs
        if run.path in state.corpus_paths
        for result in run.results
        if result.outcome != "error"
    }
    wanted = assessment.wanted(state.corpus)
    if lacking := [id_ for id_ in wanted if id_ not in resumed]:
        return lacking
    # It was killed after its last row, and only a harness that ends well can finish it.
    return [id_ for id_ in wanted if assessment.coverage.outcomes[id_] == "pass"][-1:]


def _carried_over(stored: StoredResults, path: str, kept: set[str]) -> list[str]:
    for run in stored.assessment.runs:
        if run.path == path and run.binding and stored.today.has_hashes_of(run):
            return sorted(kept.intersection(run.binding.carried_over))
        if run.path == path:
            return sorted(kept.intersection(result.scenario for result in run.results))
    return []


def _check_names(
    state: SuiteState, patterns: Sequence[Pattern], gated: Sequence[Pattern], taken: Sequence[str]
) -> None:
    for pattern in patterns:
        if not any(may_overlap(pattern, other) for other in gated):
            problem = f"gate.results does not match {pattern.path}, so no top-up there would count"
            raise CannotCheck(f"{problem}; add it to gate.results", state.config.path)
    for path in taken:
        if not any_match(gated, unique_names.beside(path, "0a1b2c3d", gated)):
            raise CannotCheck(
                f"a top-up gets a name of its own beside {path}, which gate.results would not "
                "match; keep the results in a folder, and name that folder",
                state.config.path,
            )


def _check_curable(stored: StoredResults, subject: str | None) -> None:
    for finding in stored.assessment.findings:
        cure = RULES[finding.rule].cure
        if finding.rule == "stale-results":
            cure = "Restore the file, or remove it."
        problem = f"{finding.message} ({finding.rule}), which no top-up can mend. {cure}"
        raise CannotCheck(problem, finding.path, finding.line)
    for run in stored.assessment.runs:
        _check_subject(run, subject)


def _check_subject(run: Run, subject: str | None) -> None:
    given = run.binding.subject if run.binding else None
    if subject is None and given:
        problem = (
            f"these results are of {given}; to add to them, pass --subject {shell_word(given)}"
        )
        raise CannotCheck(problem, run.path)
    if subject is not None and run.names != [subject]:
        problem = f"these results are of {some(run.names) or 'no subject'}, not of {subject}"
        raise CannotCheck(f"{problem}; run without --stale, or with --results of its own", run.path)
