"""Decides, before anything is spent or moved, what to run and what the harness may see."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from skewguard.base.errors import CannotCheck
from skewguard.base.hashing import canon
from skewguard.base.patterns import Pattern, any_match, may_overlap
from skewguard.base.wording import shell_word, some
from skewguard.gate import advice, reruns
from skewguard.gate.evaluation import Evaluation
from skewguard.lockstep.suite_state import SuiteState
from skewguard.results import arguments, failures, files, loading, setting, write_back
from skewguard.results.failures import Record
from skewguard.results.table import Result, Run
from skewguard.running.journal import Journal


def plan(
    run: Journal, stored: Sequence[Evaluation], own: Evaluation | None, may_differ: Collection[str]
) -> dict[str, set[str]]:
    """Fills in the journal's plan.

    Gives, for each file that is corpus and results at once, the scenarios that keep their verdict.
    """
    state, patterns = stored[0].state, list(map(Pattern, run.results))
    store = files.store_of(state.snapshot)
    paths = files.all_matching(store, patterns)
    kept: dict[str, set[str]] = {path: set() for path in paths if path in state.corpus_paths}
    resumable: list[str] = []
    if run.replaces:
        resumable = _resumable(run, stored, may_differ, kept)
    else:
        _check_room(state, run, paths)
        _add_to(own, run, kept)
    run.copied = sorted({*kept, *resumable}.intersection(paths))
    run.written_back = list(kept)
    run.aside = sorted({*paths, *files.of_unknown_kind(state, patterns)}.difference(run.copied))
    run.number = 1 + max((file.number for one in stored for file in one.files), default=0)
    if state.suite.subject_files is not None:
        run.failures = [record for one in stored for record in _to_take_over(one, run)]
        run.replaced = [record for one in stored for record in _to_replace(one, run)]
    return kept


def _resumable(
    run: Journal,
    stored: Sequence[Evaluation],
    may_differ: Collection[str],
    kept: dict[str, set[str]],
) -> list[str]:
    """A whole run may resume a file only if all of it is current, and its own."""
    paths = []
    for evaluation in stored:
        mismatched = {
            fault.path for fault in evaluation.faults if fault.rule == "mismatched-result"
        }
        for file in evaluation.files:
            is_own = file.given_subject == run.subject or file.names == [run.subject]
            # Some harnesses have a command of their own for going on with a run that broke off.
            is_alike = file.unfinished or not _differences(file, run, may_differ)
            if not (is_own and is_alike) or file.faults or file.error:
                continue
            if file.path in kept:
                kept[file.path] = {result.scenario for result in file.current}
            elif _is_wholly_current(file) and file.path not in mismatched:
                paths.append(file.path)
    return paths


def _is_wholly_current(file: Run) -> bool:
    """Rows that `where` hides, and hashes in the file itself, are vouched for only as a whole."""
    if file.void or file.noted or file.is_cut_off or len(file.current) < len(file.results):
        return False
    if file.manifest and file.manifest.adds:  # bound anew, it would be a second whole run
        return False
    return file.has_todays_hashes or not (file.left_out or file.records_hashes)


def _differences(file: Run, run: Journal, may_differ: Collection[str]) -> list[str]:
    recorded = file.manifest and file.manifest.command
    return arguments.differing(recorded, run.command or (), may_differ) if recorded else []


def own_results(
    run: Journal, stored: Sequence[Evaluation], may_differ: Collection[str]
) -> Evaluation | None:
    """The results that a top-up or an added run goes with. None if there are none yet."""
    if run.subject is not None:
        own = [one for one in stored if one.subject == run.subject]
        own = own or [one for one in stored if any(file.is_unbound for file in one.runs)]
    else:  # the harness names the subject, so only the command can tell whose results it adds to
        own = [
            one for one in stored if one.used and not any(file.given_subject for file in one.used)
        ]
        alike = [one for one in own if not _least_differences(one, run, may_differ)]
        own = alike or own
        if len(own) != 1 and (others := own or [one for one in stored if one.used]):
            names = [one.subject for one in others if one.subject]
            cure = f"to add to them, pass --subject {shell_word(names[0])}"
            raise CannotCheck(f"these results are of {some(names)}; {cure}", others[0].used[0].path)
        own = own or [one for one in stored if one.subject is None]
    unreadable = (file for one in stored for file in one.files if file.error and not file.subjects)
    loading.check_readable([*unreadable, *(own[0].files if own else ())])
    for fault in own[0].faults if own else ():
        problem = f"{fault.message} ({fault.rule}), which no top-up can mend."
        raise CannotCheck(f"{problem} {advice.cure(fault.rule)}", fault.path, fault.line)
    return next(iter(own), None)


def _least_differences(stored: Evaluation, run: Journal, may_differ: Collection[str]) -> list[str]:
    return min((_differences(file, run, may_differ) for file in stored.used), key=len, default=[])


def check_command(stored: Evaluation, run: Journal, may_differ: Collection[str]) -> None:
    """Refuses to add to results with a command that gave none of them."""
    if names := _least_differences(stored, run, may_differ):
        allowing = " ".join(f"--may-differ {shell_word(name)}" for name in names)
        raise CannotCheck(
            f"these results came from a command that differs in {some(names)}. Use that command; "
            f"or, if the system is the same, pass {allowing}; or, for another system, pass a "
            "new --subject",
            stored.used[0].path,
        )


def _add_to(stored: Evaluation | None, run: Journal, kept: dict[str, set[str]]) -> None:
    """Narrows a top-up to what its subject lacks."""
    if stored is None or run.top_up is None:
        return
    outcomes = stored.coverage.outcomes
    written_back = [file for file in stored.used if file.path in kept]
    wanted = stored.coverage.wanted(stored.state.corpus)
    run.top_up = write_back.still_wanted(wanted, written_back, outcomes)
    kept.update({file.path: outcomes.keys() - set(run.top_up) for file in written_back})
    run.carried_over = {
        file.path: write_back.carried_over(file, kept[file.path]) for file in written_back
    }


def _check_room(state: SuiteState, run: Journal, paths: Sequence[str]) -> None:
    """Refuses a run whose results could not lie beside the old ones."""
    if state.suite.subject_files is None and run.top_up is not None:
        raise CannotCheck(
            "--stale keeps old results, so it must know what they depend on; under the suite, list "
            "the prompts, agent code and harness as `subject: {files: [...]}`, or [] for none",
            state.config.path,
        )
    gated = list(map(Pattern, run.gated))
    for path in run.results:
        if not any(may_overlap(Pattern(path), other) for other in gated):
            problem = f"gate.results does not match {path}, so no results there would count"
            raise CannotCheck(f"{problem}; add it to gate.results", state.config.path)
    for path in [*paths, *filter(files.is_results, run.results if run.shard else ())]:
        if path in state.corpus_paths:
            if run.adds or run.shard:
                problem = "is corpus and results at once, so neither --add nor --shard can share it"
                raise CannotCheck(f"{problem}; have the harness write a file of its own", path)
        elif not any_match(gated, name_beside(path, "0a1b2c3d", gated)):
            raise CannotCheck(
                f"this run's file gets a name of its own beside {path}, which gate.results would "
                "not match; keep the results in a folder, and name that folder",
                state.config.path,
            )


def name_beside(path: str, token: str, gated: Sequence[Pattern]) -> str:
    """A new name for a file whose name is taken: one that the gate reads, if there is one."""
    folder, name = posixpath.split(path)
    stem, extension = posixpath.splitext(name)
    first, dot, rest = name.partition(".")
    names = (f"{stem}-{token}{extension}", f"{first}-{token}{dot}{rest}", f"{token}-{name}")
    paths = [posixpath.join(folder, unique) for unique in names]
    return next((unique for unique in paths if any_match(gated, unique)), paths[0])


def _to_replace(stored: Evaluation, run: Journal) -> Iterator[Record]:
    if run.is_whole and stored.used and run.subject in (None, stored.subject):
        counts = reruns.to_replace(stored.used, stored.replaced, setting.keys_of(stored.state))
        if counts:
            yield {**counts, "subject": stored.subject, "conditions": stored.digests}


def _to_take_over(stored: Evaluation, run: Journal) -> Iterator[Record]:
    """The failures that running again must not clear, each record with the `files` that hold it."""
    mattered = bool(stored.failures) and stored.fails_by_failures

    def stays(result: Result) -> bool:
        file = result.run
        if result.stale:  # so that the verdict can still name a scenario that was edited after it
            return not file.is_earlier and (run.is_whole or file.path in run.copied)
        if mattered or result.scenario in stored.waived:  # or the waiver could be dropped unseen
            return True
        if file.unfinished or (file.path in run.copied and not run.is_whole):
            return True
        return file.is_earlier and not stored.is_same_system(file)  # it may come back

    groups: dict[object, list[Result]] = defaultdict(list)
    for result in filter(stays, stored.failures):
        file = result.run
        groups[bool(result.stale), file.is_earlier and file, canon(file.digests)].append(result)
    for results in sorted(groups.values(), key=lambda results: bool(results[0].stale)):
        paths = sorted({result.run.path for result in results})
        yield {**failures.record(stored.state, stored.subject, results), "files": paths}
