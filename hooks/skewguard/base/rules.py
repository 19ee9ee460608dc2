"""What each rule means and what cures it."""

from collections.abc import Sequence
from typing import NamedTuple

from skewguard.base.findings import Finding
from skewguard.base.wording import count


class Rule(NamedTuple):
    noun: str | None  # what a headline counts
    problem: str
    cure: str


_SYNC = "Check that the expectation still holds, then accept the scenario with `skewguard sync`."
_WAIVE = "or record a waiver with `skewguard waive` for the code owners to review."
_RERUN = "Run the whole corpus again under `skewguard run`."

RULES = {
    "missing-expectation": Rule(
        "scenario", "with no expectation in the oracle", "Add it with `skewguard sync --expect`."
    ),
    "missing-scenario": Rule(
        "scenario",
        "required by the oracle and gone from the corpus",
        "Restore the scenario, or name it to `skewguard sync` to drop it.",
    ),
    "severity-mismatch": Rule("scenario", "with another severity in the oracle", _SYNC),
    "expectation-mismatch": Rule("scenario", "with another expectation in the oracle", _SYNC),
    "scenario-changed": Rule("change", "to the corpus that the oracle has not accepted", _SYNC),
    "corpus-hash-mismatch": Rule(None, "the oracle was built for another corpus", _SYNC),
    "unwaived-flag": Rule("opt-out", "with no waiver", f"Remove the flag, {_WAIVE}"),
    "undeclared-mode": Rule(
        "scoring command", "with no stated mode", f"Add --fail-on-skew, {_WAIVE}"
    ),
    "gate-masked": Rule(
        "command", "whose failure cannot fail the job", f"Let the failure through, {_WAIVE}"
    ),
    "stale-waiver": Rule(
        "waiver", "expired or matching nothing", "Renew it, or run `skewguard waive --prune`."
    ),
    "unowned-waivers": Rule(
        "file", "able to waive an opt-out unreviewed", "Give it an owner in CODEOWNERS."
    ),
    "policy-loosened": Rule(
        "change", "loosening the policy", "Have the code owners review it, or take it back."
    ),
    "config-removed": Rule(None, "the guard's config was deleted", "Restore the config."),
    "unbound-results": Rule("results file", "bound to no corpus and oracle", _RERUN),
    "stale-results": Rule(None, "the results belong to another corpus or oracle", _RERUN),
    "wrong-subject": Rule("results file", "of another system under test", _RERUN),
    "missing-result": Rule("scenario", "lacking a result", _RERUN),
    "unknown-result": Rule("result", "belonging to no scenario", _RERUN),
    "duplicate-result": Rule(
        "scenario", "with two results for one attempt", "Gate on the files of one run only."
    ),
    "unscored-result": Rule(
        "scenario",
        "that nothing judged",
        "Give every scenario a scorer or an assertion, or set gate.verdict.",
    ),
    "aborted-run": Rule("run", "that did not finish", _RERUN),
    "unprotected": Rule("gap", "in this repo's protection", "Apply the fix that `doctor` prints."),
}


def grouped(findings: Sequence[Finding]) -> list[tuple[str, str, list[Finding]]]:
    """Each rule that was broken, with a headline and its findings."""
    groups: dict[tuple[str | None, str | None, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.commit, finding.suite, finding.rule), []).append(finding)
    several_suites = len({suite for _, suite, _ in groups if suite}) > 1
    result = []
    for (commit, suite, rule), members in groups.items():
        noun, problem, _ = RULES[rule]
        headline = f"{count(len(members), noun)} {problem}" if noun else problem
        headline += f" (suite {suite})" if suite and several_suites else ""
        headline += f" (commit {commit[:10]})" if commit else ""
        result.append((rule, headline, members))
    return result


def first_of_each(findings: Sequence[Finding]) -> list[Finding]:
    """In a range, a finding is shown at the commit where it first stands."""
    firsts: dict[object, Finding] = {}
    for position, finding in enumerate(findings):
        about = finding.scenario or finding.detail or finding.path
        key = (finding.rule, finding.suite, about) if finding.commit else position
        firsts.setdefault(key, finding)
    return list(firsts.values())
