"""Says how a score moved from its baseline, and what differs between the two sides."""

from collections.abc import Collection, Iterator, Mapping

from skewguard.base.verdict import Baseline
from skewguard.base.wording import count, percent, some
from skewguard.gate import intervals
from skewguard.gate.evaluation import Evaluation
from skewguard.gate.intervals import Pair
from skewguard.results import arguments, conditions, setting
from skewguard.results.run_manifest import Setting

_CAUSES = {"corpus": "changes to the corpus", "policy": "the policy"}


def between(
    then: Evaluation, now: Evaluation, has_other_scenarios: bool
) -> Iterator[tuple[str, list[str]]]:
    """Each thing that differs between the two sides, with what it is in particular."""
    old, new = _setting(then), _setting(now)

    def changed(*groups: str) -> list[str]:
        pairs = [(old.get(group, {}), new.get(group, {})) for group in groups]
        return [name for was, is_ in pairs for name in setting.differing(was, is_)]

    recorded = conditions.differing(then.system.digests, now.system.digests)
    of_judge = conditions.other_graders(then.system.digests, now.system.digests)
    gates = [
        {**side.state.suite.reading._asdict(), **side.state.suite.requirements._asdict()}
        for side in (then, now)
    ]
    found = {
        "subject": _step(then.subject, now.subject),
        "subject.files": changed(setting.SUBJECT_FILES, setting.UNTRACKED),
        "judge": [*changed(setting.ORACLE_FILES, setting.MANIFEST), *of_judge],
        "conditions": [name for name in recorded if name not in of_judge],
        "attempts": _step(then.coverage.attempts or then.as_stored.attempts, now.coverage.attempts),
        "policy": [f"gate.{key}" for key, value in gates[0].items() if gates[1][key] != value],
        "corpus": [*changed(setting.CORPUS_FILES), *["its scenarios"] * has_other_scenarios],
    }
    return ((name, details) for name, details in found.items() if details)


def _step(old: object, new: object) -> list[str]:
    return [] if old == new else [f"{old or 'none'} → {new or 'none'}"]


def _setting(side: Evaluation) -> Setting:
    """As its newest run recorded it. Where none did, as its snapshot has it."""
    parts = side.used or [file.part for file in side.stored]
    newest_first = sorted(parts, key=lambda part: -part.grading_time)
    recorded = (part.setting for part in newest_first if part.setting)
    return next(recorded, None) or setting.of(side.state)


def move(baseline: Baseline, score: float, differs: Collection[str]) -> str:
    move = f"The score went from {percent(baseline.score)} to {percent(score)}"
    if baseline.comparable_before is None or baseline.comparable_after is None:
        return f"{move}, and no scenario can be compared."
    own = baseline.comparable_after - baseline.comparable_before
    text = f"{move}: {points(own)} on {count(baseline.comparable, 'unchanged scenario')}"
    if abs(rest := score - baseline.score - own) < 1e-12:
        return f"{text}."
    causes = [cause for name, cause in _CAUSES.items() if name in differs]
    return f"{text}, and {points(rest)} from {' or '.join(causes) or 'errors in the baseline'}."


def named(then: Evaluation, now: Evaluation, differs: Mapping[str, list[str]]) -> str:
    if parts := [f"{name} ({some(own)})" for name, own in differs.items()]:
        return f"What differs: {'; '.join(parts)}."
    old, new = ([part.command for part in side.used if part.command] for side in (then, now))
    if old and new and (names := arguments.differing(old[-1], new[-1], ())):
        return f"This was a rerun, with a command that differs in {some(names)}."
    return "Nothing differs that is recorded, so this was a rerun of the same system."


def against_chance(pairs: Mapping[Pair, int]) -> str:
    fall, low, high = intervals.drop(pairs)
    side = "within" if low <= 0 <= high else "beyond"
    return f"The attempt rate shows {points(-fall)}, which is {side} chance."


def points(move: float) -> str:
    if abs(move) < 1e-12:
        return "no move"
    return f"{abs(move) * 100:.1f} points {'up' if move > 0 else 'down'}"
