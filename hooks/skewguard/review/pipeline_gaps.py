"""Gaps in CI: nothing checks there, a gate can be skipped, or a consumer is not guarded."""

import re
from collections.abc import Iterator, Sequence

from skewguard.base.findings import Finding
from skewguard.config import HOOK_CONFIGS, Config
from skewguard.optouts.steps import GUARDS, Step
from skewguard.review.gaps import edit, gap
from skewguard.review.wiring import RUNS_AFTER_FAILURE
from skewguard.routes.pre_commit_config import PreCommitConfig

_CI_FILE = r"(?i)\.ya?ml(\.\w+)?$|jenkinsfile"


def find(steps: Sequence[Step], framework: PreCommitConfig, config: Config) -> Iterator[Finding]:
    if not (framework.has_ci and framework.hooks) and not any(map(_guards_in_ci, steps)):
        change = "run `skewguard check` in a CI job, or add `ci: {}` if pre-commit.ci is turned on"
        problem = "no CI runs skewguard, so `git commit --no-verify` gets past it"
        yield gap(problem, config.path, edit(framework.path, change))
    for step in filter(_counts_as_passed_if_skipped, steps):
        problem = (
            f"if {step.needs[0]} fails, the job {step.job} is skipped, "
            "and GitHub counts a skipped required check as passed"
        )
        change = f"give the job {step.job} `if: ${{{{ !cancelled() }}}}`"
        yield gap(problem, step.path, edit(step.path, change), step.line)
    yield from _of_consumers(steps, config)


def _guards_in_ci(step: Step) -> bool:
    is_ci = re.search(_CI_FILE, step.path) and step.path not in HOOK_CONFIGS
    return bool(is_ci) and step.role in GUARDS and not step.masked_by


def _counts_as_passed_if_skipped(step: Step) -> bool:
    if not step.path.startswith(".github/workflows/") or step.role not in ("gate", "check"):
        return False
    if not step.needs or "no pull_request trigger" in step.conditions:
        return False
    return not any(map(RUNS_AFTER_FAILURE.search, step.conditions))


def _of_consumers(steps: Sequence[Step], config: Config) -> Iterator[Finding]:
    declared, path = config.pipelines.consumers, config.path
    if not declared and any(suite.gate for suite in config.suites):
        change = "list the commands that act on a score in `pipelines: {consumers: [...]}`"
        yield gap("no consumer is declared, so any job can promote", path, edit(path, change))
    found = {step.consumer for step in steps}
    for consumer in declared:
        if consumer not in found:
            change = f"spell `{consumer}` in pipelines.consumers as a pipeline runs it"
            yield gap(f"no pipeline runs the consumer {consumer}", path, edit(path, change))
