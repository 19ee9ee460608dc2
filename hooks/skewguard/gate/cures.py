"""What to do about results that do not hold. Running again is advised only where it would help."""

from collections.abc import Iterator, Sequence

from skewguard.base.findings import Finding
from skewguard.base.patterns import Pattern, relative
from skewguard.base.report import Advice
from skewguard.base.rules import RULES
from skewguard.base.wording import count
from skewguard.config.context import Context
from skewguard.gate import setting
from skewguard.gate.integrity import Assessment
from skewguard.gate.runs import Run
from skewguard.lockstep.suite_state import SuiteState

_CURED_BY_A_WHOLE_RUN = ("unbound-results", "stale-results")


def for_results(
    context: Context,
    state: SuiteState,
    assessment: Assessment,
    runs: Sequence[Run],
    named: Sequence[Pattern],
    subject: str | None,
) -> tuple[list[Finding], list[Advice]]:
    """The findings with their fixes, and the advice. `named` are results on the command line."""
    options = _options(context, state, runs, named, subject)
    is_top_up = state.suite.subject_files is not None and not assessment.findings
    if is_top_up:
        options.insert(0, "--stale")
    run = context.fixes(state.config, state.suite).command("run", (), *options)
    rerun = f"{run} -- YOUR_HARNESS"

    advice = list(_other_cures(assessment.findings))
    findings = [
        finding._replace(fix=rerun) if _needs_a_run(finding) else finding
        for finding in assessment.findings
    ]
    findings += (gap._replace(fix=rerun) for gap in assessment.gaps)
    if is_top_up:
        wanted = count(len(assessment.wanted(state.corpus)), "scenario")
        advice.append(Advice(f"Run the {wanted} in need of a result, and keep the rest:", [rerun]))
    elif any(finding.fix for finding in findings):
        advice.append(Advice("Run the whole corpus again:", [rerun]))
        advice += _about_carry_over(state, assessment, runs)
    findings = [finding._replace(suite=state.suite.name) for finding in findings]
    return state.with_lines(findings), advice


def _needs_a_run(finding: Finding) -> bool:
    return finding.rule in _CURED_BY_A_WHOLE_RUN


def _options(
    context: Context,
    state: SuiteState,
    runs: Sequence[Run],
    named: Sequence[Pattern],
    subject: str | None,
) -> list[str]:
    options = []
    if not state.suite.results:
        for pattern in named:
            options += ["--results", relative(pattern.path, context.repo.prefix)]
    given = {run.binding.subject for run in runs if run.binding and run.binding.subject}
    if subject or len(given) == 1:
        options += ["--subject", subject or given.pop()]
    return options


def _other_cures(findings: Sequence[Finding]) -> Iterator[Advice]:
    for rule in dict.fromkeys(finding.rule for finding in findings):
        if rule == "stale-results":
            yield Advice("Restore each file that was edited or mixes two runs, or remove it.")
        else:
            yield Advice(RULES[rule].cure)


def _about_carry_over(
    state: SuiteState, assessment: Assessment, runs: Sequence[Run]
) -> Iterator[Advice]:
    is_stale = any(gap.rule == "stale-results" for gap in assessment.gaps)
    if state.suite.subject_files is not None or not is_stale:
        return
    from skewguard.formats import yaml_text

    settings = [run.binding.setting or {} for run in runs if run.binding]
    named = sorted({path for one in settings for path in one.get(setting.SUBJECT_FILES, ())})
    yield Advice(
        "To rerun only what changes, list the prompts, agent code and harness that results depend "
        f"on, under the suite {state.suite.name} in {state.config.path}:",
        [f"subject: {{files: {yaml_text.flow(named or ['YOUR_FILES'])}}}"],
    )
