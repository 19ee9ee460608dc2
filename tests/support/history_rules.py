"""Which attempts decide a verdict, worked out by brute force from a test's own log of them.

Nothing here comes from skewguard, so that the two can be compared.
"""

from collections import defaultdict
from fractions import Fraction
from math import log, sqrt
from typing import NamedTuple

WORST_FIRST = ("WITHHELD", "FAIL", "INCONCLUSIVE", "PASS")
ATTEMPTS = 3


class Version(NamedTuple):
    """Of one scenario."""

    wording: int = 0
    notes: frozenset = frozenset()

    def is_only_noted_since(self, then):
        return self.wording == then.wording and self.notes >= then.notes


class Inputs(NamedTuple):
    """All that people edit."""

    versions: dict
    agent: int = 0
    waived_failures: frozenset = frozenset()  # of (subject, scenario, version)
    waived_runs: frozenset = frozenset()


class Run(NamedTuple):
    number: int  # in the order in which they were made, in any clone
    subject: str
    inputs: Inputs
    grades: dict  # for each scenario that it was asked for, whether each attempt passed
    adds_to: frozenset


class Check(NamedTuple):
    name: str
    scenarios: list
    limit: Fraction
    allows_for_chance: bool = False


def worst(statuses):
    return min(statuses, key=WORST_FIRST.index)


def counting_against(runs, subject, today):
    """The system's runs, oldest first, each with only the scenarios that are still the same."""
    same_system = [
        run
        for run in sorted(runs, key=lambda run: run.number)
        if (run.subject, run.inputs.agent) == (subject, today.agent)
        and run.number not in today.waived_runs
    ]
    return _narrowed(
        same_system,
        lambda run, id_: today.versions[id_].is_only_noted_since(run.inputs.versions[id_]),
    )


def counting_for(runs, subject, today):
    """The same, less what a note has made stale."""

    def is_current(run, id_):
        always_failed = set(run.grades[id_]) == {False}
        return always_failed or run.inputs.versions[id_] == today.versions[id_]

    return _narrowed(counting_against(runs, subject, today), is_current)


def _narrowed(runs, keeps):
    narrowed = [
        run._replace(grades={id_: made for id_, made in run.grades.items() if keeps(run, id_)})
        for run in runs
    ]
    return [run for run in narrowed if run.grades]


def latest(runs):
    """For each scenario, a list of grades from each run that gives it latest attempts."""
    view = defaultdict(list)
    for id_ in {id_ for run in runs for id_ in run.grades}:
        wanted = {run.number for run in runs}
        for run in reversed(runs):
            if run.number in wanted and id_ in run.grades:
                wanted = run.adds_to
                if len(run.grades[id_]) >= ATTEMPTS:
                    view[id_].append(run.grades[id_])
    return dict(view)


def every_attempt(runs):
    view = defaultdict(list)
    for run in runs:
        for id_, made in run.grades.items():
            if made:
                view[id_].append(made)
    return dict(view)


def after_each_run(runs):
    """A plain run that repeats a scenario starts afresh, so two rounds of shards are not mixed."""
    in_round = set()
    for count, run in enumerate(runs, 1):
        if not run.adds_to and not in_round.isdisjoint(run.grades):
            in_round = set()
        in_round |= run.grades.keys()
        view = {id_: made for id_, made in latest(runs[:count]).items() if id_ in in_round}
        for id_, made in run.grades.items():
            if 0 < len(made) < ATTEMPTS:
                view[id_] = [*view.get(id_, []), made]
        yield view


def waived_failures(subject, today):
    return {
        id_
        for whose, id_, version in today.waived_failures
        if whose == subject and today.versions[id_].is_only_noted_since(version)
    }


def has_failed(view, id_):
    return not all(map(all, view.get(id_, [])))


def status_alone(check, view, waived):
    """By one set of attempts, with no history."""
    ids = _not_waived(check, view, waived)
    if not ids:
        return "PASS"
    if check.allows_for_chance:
        return _beyond_chance(ids, view, check.limit, _width(ids, view))
    passed = sum(not has_failed(view, id_) for id_ in ids)
    return "PASS" if Fraction(passed, len(ids)) >= check.limit else "FAIL"


def status(check, stored, runs, waived):
    """`stored` are the latest attempts in the results files, and `runs` all that count against."""
    if not check.allows_for_chance:
        return worst(status_alone(check, view, waived) for view in [stored, *after_each_run(runs)])
    for count in range(1, len(runs) + 1):
        so_far = every_attempt(runs[:count])
        newest = {id_: made[-1:] for id_, made in so_far.items()}
        ids = [id_ for id_ in check.scenarios if id_ not in waived]
        if ids and _beyond_chance(ids, newest, check.limit, _width(ids, so_far) + 1) == "FAIL":
            return "FAIL"
    known = {id_: stored[id_] for id_ in waived & stored.keys()}  # earlier failures are waived too
    views = [stored, stored | latest(runs) | known, every_attempt(runs) | known]
    return worst(status_alone(check, view, waived) for view in views)


def _not_waived(check, view, waived):
    return [id_ for id_ in check.scenarios if not (id_ in waived and has_failed(view, id_))]


def _width(ids, view):
    """In standard deviations. It grows with the number of runs that a typical scenario had."""
    looks = sorted(len(view.get(id_, [])) for id_ in ids)[(len(ids) - 1) // 2]
    return 1.96 + 0.36 * log(looks or 1)


def _beyond_chance(ids, view, limit, width):
    """Bounds the sum of the scenarios' failure rates. One without attempts is taken to pass."""
    rates_by_count = defaultdict(list)
    for id_ in ids:
        if grades := [grade for made in view.get(id_, []) for grade in made]:
            rates_by_count[len(grades)].append(grades.count(False) / len(grades))
    seen = more_squared = fewer_squared = 0
    for count, rates in rates_by_count.items():
        if count == 1:
            variance = sum(rates) * rates.count(0) / len(rates)
        else:
            variance = sum(rate * (1 - rate) for rate in rates) / (count - 1)
        unseen = width**2 / count
        margin = (unseen + sqrt(unseen**2 + 4 * width**2 * variance) + 1 / count) / 2
        seen += sum(rates)
        more_squared += min(margin, len(rates) - sum(rates)) ** 2
        fewer_squared += min(margin, sum(rates)) ** 2
    allowed = len(ids) * (1 - limit)
    if seen + sqrt(more_squared) <= allowed:
        return "PASS"
    return "FAIL" if seen - sqrt(fewer_squared) > allowed else "INCONCLUSIVE"


# Regrades and controls. These rules bound a verdict from both sides, and do not predict it.


class Wording(NamedTuple):
    """Of one scenario. The subject sees only the prompt."""

    prompt: int = 0
    tag: int = 0
    severity: str = "low"


class Setup(NamedTuple):
    wordings: dict
    agent: int = 0
    rubric: int = 0
    waived: frozenset = frozenset()  # the numbers of runs and regrades


class Answer(NamedTuple):
    scenario: str
    run: int
    setup: Setup

    def is_current(self, today):
        then, now = self.setup.wordings[self.scenario], today.wordings[self.scenario]
        is_same = (self.setup.agent, then.prompt) == (today.agent, now.prompt)
        return is_same and self.run not in today.waived


class Grade(NamedTuple):
    """One call to the judge."""

    answer: Answer
    number: int  # of the run or regrade, in the order in which they were made
    of_control: bool
    setup: Setup
    passed: bool | None  # None where the judge failed
    was_needed: bool  # a regrade may also be shown answers whose grades stand

    def is_by_todays_judge(self, today):
        id_ = self.answer.scenario
        then, now = self.setup.wordings[id_], today.wordings[id_]
        is_same = (self.setup.rubric, then.tag) == (today.rubric, now.tag)
        return is_same and self.answer.is_current(today) and self.number not in today.waived

    def is_current(self, today):
        id_ = self.answer.scenario
        return self.is_by_todays_judge(today) and self.setup.wordings[id_] == today.wordings[id_]


def failures(grades, today):
    """Those of the subject that only a change could clear."""
    return [
        grade
        for grade in grades
        if grade.passed is False and not grade.of_control and grade.is_by_todays_judge(today)
    ]


def control_held_after(number, grades, known, picked, today):
    """Whether its next grade on each scenario was a failure. A miss must be known to count."""
    later = [
        grade
        for grade in grades
        if grade.of_control and grade.number > number and grade.is_by_todays_judge(today)
        if grade.passed is False or (grade.passed and grade.number in known)
    ]
    following = {grade.answer.scenario: grade.passed for grade in reversed(later)}
    return all(following.get(id_) is False for id_ in picked)
