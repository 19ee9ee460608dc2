"""Which system gave which results: subjects, and the conditions under which they answered."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from skewguard.base.findings import Finding
from skewguard.base.hashing import canon
from skewguard.base.wording import brief, some
from skewguard.lockstep.suite_state import SuiteState
from skewguard.results import conditions, setting
from skewguard.results.conditions import ANSWERED_BY, GIVEN, MODEL, VARIES
from skewguard.results.table import Run


def grouped(runs: Sequence[Run]) -> dict[str | None, list[Run]]:
    """Each subject's files. One that lacks its run manifest goes to all whose it could be."""
    groups: dict[str | None, list[Run]] = {}
    strays = [run for run in runs if run.is_unbound and not run.subjects]
    for run in runs:
        if run.subjects or not run.is_unbound:
            groups.setdefault(run.subject, []).append(run)
    models = {name: {run.model for run in own if run.model} for name, own in groups.items()}
    for run in strays:
        owners = [
            name for name, own in models.items() if not (own and run.model) or run.model in own
        ]
        for name in owners or [run.subject]:
            groups.setdefault(name, []).append(run)
    return dict(sorted(groups.items(), key=lambda group: group[0] or ""))


def of_one_setting(runs: Sequence[Run], state: SuiteState) -> list[Run]:
    """Those of the newest run's setting. An older system's failures would hide regressions."""
    recorded = {run: run.manifest.setting for run in runs if run.manifest and run.manifest.setting}
    if not recorded:
        return list(runs)
    past = {run: own for run, own in recorded.items() if any(setting.changes(own, state))}
    newest = max(recorded, key=lambda run: (run.number, run not in past, len(run.results)))
    return [run for run in runs if run not in recorded or past.get(run) == past.get(newest)]


def wrong(runs: Sequence[Run], subject: str | None) -> Iterator[Finding]:
    """Finds the files that are not of this subject, whatever they were filed under."""
    for run in runs:
        if subject is not None and run.names != [subject]:
            others = some([name for name in run.names if name != subject]) or "no subject"
            yield run.finding("wrong-subject", f"the results are of {others}, not of {subject}")
        elif run.is_stand_in and subject not in (run.model, run.conditions.get(MODEL)):
            stand_in = conditions.shown(MODEL, run.conditions.get(MODEL))
            problem = f"the harness's stand-in {stand_in} answered, which is not {subject}"
            yield run.finding("wrong-subject", problem)


def mixed(runs: Sequence[Run]) -> Iterator[Finding]:
    """Finds the files whose conditions are not those of most results."""
    votes: dict[tuple[str, str], Counter[bytes]] = defaultdict(Counter)
    values: dict[bytes, Any] = {}
    recorded = {run: list(conditions.of(run)) for run in runs}
    for run, own in recorded.items():
        for field, value in own:
            votes[field][canon(value)] += len(run.results)
            values[canon(value)] = value
    usual = {field: counts.most_common(1)[0][0] for field, counts in votes.items()}
    for run, own in recorded.items():
        if odd := [
            _difference(field[1], value, values[usual[field]])
            for field, value in own
            if canon(value) != usual[field] and canon(VARIES) not in votes[field]
        ]:
            yield run.finding("mixed-conditions", f"unlike the other results, {some(odd)}")


def _difference(name: str, odd: Any, usual: Any) -> str:
    if name.endswith(GIVEN):
        names = {*odd.split(","), "none"} ^ {*usual.split(","), "none"}
        fields = [f"{name.removesuffix(GIVEN)}.{brief(field)}" for field in sorted(names)]
        return f"{some(fields)} is set on one side only"
    shown = [conditions.shown(name, value) for value in (odd, usual)]
    return f"{name} differs" if None in shown else f"{name} is {shown[0]} and not {shown[1]}"


def described(runs: Sequence[Run]) -> dict[str, Any]:
    """The model that answered and the graders, for a verdict."""
    shown = {
        name: conditions.shown(name, value)
        for run in runs
        for (_, name), value in conditions.of(run)
    }
    graders = {name.partition(".")[2]: shown[name] for name in shown if conditions.is_grader(name)}
    return {"model": shown.get(ANSWERED_BY) or shown.get(MODEL), "graders": graders}
