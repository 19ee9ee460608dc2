"""Changes that leave every check green because they ask for less."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from skewguard.base.patterns import Pattern
from skewguard.base.wording import count, some
from skewguard.config import OVERALL, Config, Gate, Suite
from skewguard.optouts.steps import Step
from skewguard.review.differences import Side
from skewguard.routes.framework_hook import Hook

# These decide what a pass is, and no one direction of change is the safe one.
_MEANINGS = (
    "weights",
    "where",
    "verdict",
    "pass_when",
    "scorers",
    "format",
    "attempts",
    "allow_limits",
    "echo",
)


def _new(old: Iterable[str], new: Iterable[str]) -> list[str]:
    return sorted(set(new) - set(old))


def _texts(patterns: Iterable[Pattern]) -> list[str]:
    return [pattern.text for pattern in patterns]


def config_loosened(old: Config, new: Config) -> Iterator[str]:
    for name in _new((suite.name for suite in new.suites), (suite.name for suite in old.suites)):
        yield f"the suite {name} is gone"
    before, after = old.pipelines, new.pipelines
    for verb, names in (
        ("pipelines.exclude gains", _new(_texts(before.exclude), _texts(after.exclude))),
        ("pipelines.include loses", _new(_texts(after.include), _texts(before.include))),
        ("pipelines.flags loses", _new(after.flags, before.flags)),
        ("pipelines.commands loses", _new(after.scoring_commands, before.scoring_commands)),
    ):
        if names:
            yield f"{verb} {some(names)}"


def suite_loosened(old: Suite, new: Suite, files: Sequence[str]) -> Iterator[str]:
    """`files` are the sorted paths that exist after the change."""
    yield from _narrowed("corpus.paths", old.paths, new.paths, files)
    yield from _narrowed("corpus.files", old.files, new.files, files)
    yield from _narrowed("oracle.files", old.oracle_files, new.oracle_files, files)
    yield from _narrowed("subject.files", old.subject_files or (), new.subject_files or (), files)
    for key, names in (
        ("corpus.exclude", _new(_texts(old.exclude), _texts(new.exclude))),
        ("corpus.ignore", _new(old.shape.ignore, new.shape.ignore)),
        ("oracle.ignore", _new(old.oracle_ignore, new.oracle_ignore)),
    ):
        if names:
            yield f"{key} gains {some(names)}"
    for key, was, now in (
        ("corpus.severity", old.shape.severity, new.shape.severity),
        ("corpus.expected", old.shape.expected, new.shape.expected),
        ("oracle.rebuild", old.rebuild, new.rebuild),
        ("gate", old.gate, new.gate),
    ):
        if was and not now:
            yield f"{key} is no longer set"
    if old.gate and new.gate:
        yield from _gate_loosened(old.gate, new.gate)


def _narrowed(
    key: str, old: Sequence[Pattern], new: Sequence[Pattern], files: Sequence[str]
) -> Iterator[str]:
    if lost := _new(_covered(new, files), _covered(old, files)):
        yield f"{key} no longer covers {count(len(lost), 'file')}: {some(lost)}"
    elif narrowed := [pattern.text for pattern in old if _has_narrowed(pattern, new, files)]:
        yield f"{key} no longer covers new files in {some(narrowed)}"


def _covered(patterns: Sequence[Pattern], files: Sequence[str]) -> set[str]:
    return {path for pattern in patterns for path in pattern.among(files)}


def _has_narrowed(old: Pattern, new: Sequence[Pattern], files: Sequence[str]) -> bool:
    """Whether a folder or glob that still holds files has given way to something less."""
    is_kept = any(p.path == old.path or (not p.glob and p.matches(old.root)) for p in new)
    return not is_kept and old.among(files) not in ([], [old.root])


def _gate_loosened(old: Gate, new: Gate) -> Iterator[str]:
    before, after = ({OVERALL: "1", **gate.min_pass_rate} for gate in (old, new))
    for severity, threshold in before.items():
        if Fraction(after.get(severity, 0)) < Fraction(threshold):
            now = after.get(severity, "none")
            yield f"gate.min_pass_rate.{severity} falls from {threshold} to {now}"
    if gained := _new(old.pass_values, new.pass_values):
        yield f"gate.pass_values gains {some(gained)}"
    yield from (
        f"gate.{key} changes" for key in _MEANINGS if getattr(old, key) != getattr(new, key)
    )


def no_longer_required(old: Side, new: Side) -> list[str]:
    before = old.manifest.entries
    return [
        id_
        for id_, entry in new.manifest.entries.items()
        if not entry.get("required") and before.get(id_, {}).get("required")
    ]


def jobs_unguarded(old: Sequence[Step], new: Sequence[Step]) -> Iterator[tuple[str, str]]:
    """The path and description of each file that runs the gate or the check less often."""
    for path, role in _guards(old) - _guards(new):
        yield path, f"a `skewguard {role}` step is gone"


def _guards(steps: Sequence[Step]) -> Counter[tuple[str, str]]:
    return Counter((step.path, step.role) for step in steps if step.role in ("gate", "check"))


def hooks_loosened(old: Sequence[Hook], new: Sequence[Hook], config_path: str) -> Iterator[str]:
    for hook in old:
        twins = [other for other in new if other.id == hook.id]
        if loss := _hook_loss(hook, twins, config_path):
            yield f"the hook {hook.id} {loss}"


def _hook_loss(hook: Hook, twins: Sequence[Hook], config_path: str) -> str | None:
    if not twins:
        return "is removed"
    if lost := sorted(hook.stages.difference(*(twin.stages for twin in twins))):
        return f"no longer runs at {some(lost)}"
    if hook.always_run and not any(twin.always_run for twin in twins):
        return "no longer always runs"
    if hook.sees(config_path) and not any(twin.runs_for(config_path) for twin in twins):
        return "is hidden by `files:` or `exclude:`"
    return None
