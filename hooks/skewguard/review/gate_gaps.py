"""Gaps in the gate's wiring: nothing runs it, or what runs it cannot see the results."""

from collections.abc import Iterator, Sequence

from skewguard.base.findings import Finding
from skewguard.lockstep.suite_state import SuiteState
from skewguard.optouts.steps import Step
from skewguard.results import files
from skewguard.review.gaps import edit, gap
from skewguard.routes.framework_hook import INTEGRITY, SAFETY
from skewguard.routes.pre_commit_config import PreCommitConfig


def find(state: SuiteState, framework: PreCommitConfig, steps: Sequence[Step]) -> Iterator[Finding]:
    suite, path, hooks = state.suite, state.config.path, framework.judging(INTEGRITY)
    if not suite.gate:
        if hooks and not any(other.gate for other in state.config.suites):
            problem = f"{hooks[0].id} fails in CI, because no suite has a `gate:`"
            yield gap(problem, path, edit(path, "add `gate:` to a suite"))
        return
    if hooks:
        yield from _unseen_results(state, framework)
    if not framework.judging(SAFETY) and not any(map(_is_binding_gate, steps)):
        gate = "test" if suite.command else "gate --fail-on-skew"
        change = f"run `skewguard {gate}`; or, for committed results, add the hook "
        fix = edit("a CI job", f"{change}`- id: skewguard-gate` to {framework.path}")
        yield gap(f"nothing runs the gate of {suite.name}", path, fix)


def _unseen_results(state: SuiteState, framework: PreCommitConfig) -> Iterator[Finding]:
    hooks = framework.judging(INTEGRITY)
    id_, results = hooks[0].id, files.all_matching(state.snapshot, state.suite.results)
    if not results:
        problem = f"{id_} needs committed results, and {state.suite.name} has none"
        change = f"remove {id_} and run the gate in the evaluation job, or commit the results"
        yield gap(problem, state.config.path, edit(framework.path, change))
    for path in results:
        if not any(hook.runs_for(path) for hook in hooks):
            fix = edit(framework.path, f"give {id_} `always_run: true`")
            yield gap(f"{id_} does not run when {path} changes", path, fix)
            return


def _is_binding_gate(step: Step) -> bool:
    if step.never_runs:
        return False
    if step.role == "promote":
        return True
    is_lax = step.masked_by or step.opt_out_line is not None
    return step.role == "gate" and not is_lax and not step.is_hook
