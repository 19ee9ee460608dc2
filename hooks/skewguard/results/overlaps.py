"""Results files that repeat one another: copies, and logs that retry or merge others."""

from collections.abc import Sequence

from skewguard.results.part import Key, Part
from skewguard.results.run_manifest import NO_ID
from skewguard.results.table import FAILED, Result

_COPY = "its file is a copy of another here, which counts once"
_SUPERSEDED = "a later log supersedes it, and lacks some of its samples"


def resolved(parts: Sequence[Part]) -> list[Part]:
    """The parts, with each attempt of a run in just one of them."""
    if trials := list(filter(_is_trial, parts)):
        from skewguard.results.harnesses import harbor

        harbor.number_trials(result for part in trials for result in part.results)
    firsts: dict[Key, str] = {}

    def unless_a_copy(part: Part) -> Part:
        if part.run.startswith(NO_ID) or part.is_edited or part.passed_over:
            return part
        is_first = firsts.setdefault(part.key, part.path) == part.path
        return part if is_first else part._replace(passed_over=_COPY)

    return _without_retried(list(map(unless_a_copy, parts)))


def _is_trial(part: Part) -> bool:
    return any(task == "harbor" for (task, _), _ in part.conditions)


def _without_retried(parts: list[Part]) -> list[Part]:
    """The later log's sample stands, unless only the earlier one failed."""
    superseded = _superseded(parts)
    if not superseded:
        return parts

    def slot(part: Part, result: Result) -> object:
        return part.manifest.id if part.manifest else NO_ID, result.slot

    standing: dict[object, Result] = {}
    for part in sorted(parts, key=lambda part: part.path in superseded):
        for result in part.results:
            later = standing.setdefault(slot(part, result), result)
            if part.path in superseded and result.outcome in FAILED and later.outcome not in FAILED:
                later.grade(result.grades)

    def rest_of(part: Part) -> Part:
        results = [result for result in part.results if standing[slot(part, result)] is result]
        return part._replace(results=results, unfinished=part.unfinished or _SUPERSEDED)

    return [rest_of(part) if part.path in superseded else part for part in parts]


def _superseded(parts: Sequence[Part]) -> set[str]:
    newest = dict(sorted(part.retry for part in parts if part.retry and part.results))
    merged = tuple(f"{part.path[:-5]}.shards/" for part in parts if part.path.endswith(".eval"))
    return {
        part.path
        for part in parts
        if part.path.startswith(merged)
        or (part.retry and part.retry[1] < newest.get(part.retry[0], ""))
    }
