"""What the config says in place of a gate's options, spelt as those options."""

from skewguard.base.patterns import join
from skewguard.config import Config, Suite
from skewguard.optouts.steps import GATES, Step


def suites_judged(step: Step, config: Config) -> list[Suite]:
    folders, names = _values(step, "-C"), _values(step, "--suite")
    if any(join("", folder) != config.folder for folder in folders):
        return []
    return [suite for suite in config.suites if suite.gate and names in ([], [suite.name])]


def subjects(step: Step, suite: Suite) -> list[str]:
    """The names that hold for the step, if it gives none."""
    if step.role == "check" or _values(step, "--subject"):
        return []
    return [f"--subject={name}" for name in suite.subjects]


def judges_unnamed(step: Step, subject: str) -> bool:
    """Whether it judges this subject merely for having results, where the config names none."""
    return not _values(step, "--subject") and subject not in _values(step, "--baseline-subject")


def baseline(step: Step, suite: Suite) -> list[str]:
    """What is left of `gate.baseline`. Any option replaces it, but a limit keeps its subject."""
    if step.role not in GATES or any(word.startswith("--baseline") for word in step.arguments):
        return []
    has_limit = any(word.startswith("--max-") for word in step.arguments)
    return whole_baseline(suite)[:1] if has_limit else whole_baseline(suite)


def whole_baseline(suite: Suite) -> list[str]:
    """Its subject comes first."""
    if not (comparison := suite.requirements.baseline):
        return []
    limits = (f"--max-{name}={limit:.12g}" for name, limit in comparison.limits.items())
    return [f"--baseline-subject={comparison.subject}", *limits]


def _values(step: Step, option: str) -> list[str]:
    return [word.partition("=")[2] for word in step.arguments if word.startswith(f"{option}=")]
