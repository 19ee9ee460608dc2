"""What a change does to the system under test, and to the judge of its answers."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skewguard.base.patterns import Pattern, any_match, exactly, join
from skewguard.base.wording import brief
from skewguard.gate.evaluation import Evaluation, with_results
from skewguard.repo.changes import Change
from skewguard.results import conditions, setting
from skewguard.review.side_results import SideResults


class Shared(NamedTuple):
    """The names of what changed, of all that the scenarios of a suite share."""

    system: Sequence[str] = ()  # the files of `subject.files`, and those that a run's command named
    conditions: Sequence[str] = ()  # under which it answered
    judge: Sequence[str] = ()  # `oracle.files` and the manifest's own fields
    graders: Sequence[str] = ()
    command: Sequence[str] = ()  # which clears no failure

    @property
    def of_system(self) -> list[str]:
        return [*self.conditions, *self.command, *self.system]

    @property
    def of_judge(self) -> list[str]:
        return [*self.graders, *self.judge]


def between(old: SideResults, new: SideResults, change: Change) -> Shared:
    before, after = old.state, new.state
    if not (before and after):
        return Shared()
    files = setting.differing(before.oracle_files, after.oracle_files)
    fields = setting.differing(*(setting.of_manifest(s.oracle_fields) for s in (before, after)))
    judge = [
        *(join(after.config.folder, name) for name in files),
        *(f"the field {brief(name)} of {after.suite.manifest}" for name in fields),
    ]
    recorded = [
        differing(then, now)
        for then in with_results(old.evaluations)
        if (now := successor(then, old, new))
    ]
    is_other_command = before.suite.command not in ((), after.suite.command)
    return Shared(
        system=_system_files(old, new, change),
        conditions=sorted({name for own, _ in recorded for name in own}),
        command=["subject.command"] * (is_other_command and bool(after.suite.command)),
        judge=judge,
        graders=sorted({name for _, graders in recorded for name in graders}),
    )


def successor(then: Evaluation, old: SideResults, new: SideResults) -> Evaluation | None:
    """The same subject after the change, or else the only one that is new."""
    for now in new.evaluations:
        if now.subject == then.subject and now.files:
            return now
    known = {one.subject for one in old.evaluations}
    fresh = [one for one in new.evaluations if one.subject not in known]
    return fresh[0] if len(fresh) == 1 else None


def differing(then: Evaluation, now: Evaluation) -> tuple[list[str], list[str]]:
    """The conditions that their results record otherwise: the system's, and the judge's."""
    names = conditions.differing(then.system.digests, now.system.digests)
    of_judge = [name for name in names if name.startswith(conditions.OF_THE_JUDGE)]
    if then.subject and now.subject and then.subject != now.subject:
        names.append(f"the subject ({then.subject} → {now.subject})")
    return [name for name in names if name not in of_judge], of_judge


def _system_files(old: SideResults, new: SideResults, change: Change) -> list[str]:
    """By what git says changed, since to list one more file changes no system."""
    patterns = [*_system_patterns(old), *_system_patterns(new)]
    paths = [
        path
        for path in change.paths
        if any_match(patterns, path) and not re.search(setting.CACHES, path)
    ]
    paths += (link for link in change.links if any(one.may_reach(link) for one in patterns))
    for state in filter(None, (old.state, new.state)):
        # A grader that lies in the harness's folder is still the judge.
        others = (*state.suite.oracle_files, *state.suite.files)
        paths = [p for p in setting.can_be_subject(state, paths) if not any_match(others, p)]
    return sorted(set(paths))


def _system_patterns(side: SideResults) -> Iterable[Pattern]:
    assert side.state
    state, listed = side.state, side.state.suite.subject_files or ()
    recorded = {
        name
        for evaluation in side.evaluations
        for part in evaluation.used
        for name in part.setting.get(setting.SUBJECT_FILES, ())
        if not name.endswith("/")  # a folder stands for the listed files in it
    }
    named = (exactly(join(state.config.folder, name)) for name in recorded)
    unlisted = (pattern for pattern in named if not any_match(listed, pattern.path))
    return [*listed, *state.snapshot.link_targets(listed), *unlisted]
