"""Findings under one headline for each rule."""

from collections.abc import Sequence
from typing import NamedTuple

from skewguard.base.errors import place
from skewguard.base.findings import Finding
from skewguard.base.rules import RULES
from skewguard.base.wording import count


class Group(NamedTuple):
    rule: str
    headline: str
    findings: list[Finding]


def grouped(findings: Sequence[Finding]) -> list[Group]:
    groups: dict[object, list[Finding]] = {}
    for finding in first_of_each(findings):
        groups.setdefault((finding.commit, finding.suite, finding.rule), []).append(finding)
    several_suites = len({finding.suite for finding in findings if finding.suite}) > 1
    return [
        Group(members[0].rule, _headline(members, several_suites), members)
        for members in groups.values()
    ]


def _headline(members: Sequence[Finding], names_suite: bool) -> str:
    first = members[0]
    rule = RULES[first.rule]
    headline = rule.problem
    if rule.noun:
        headline = f"{count(len(members), rule.noun)} {headline}"
    if first.suite and names_suite:
        headline += f" (suite {first.suite})"
    if first.commit:
        headline += f" (commit {first.commit[:10]})"
    return headline


def first_of_each(findings: Sequence[Finding]) -> list[Finding]:
    """In a range, a finding is shown at the commit where it first stands."""
    shown, seen = [], set()
    for finding in findings:
        about = (finding.rule, finding.suite, finding.scenario or finding.detail or finding.path)
        if not finding.commit or about not in seen:
            shown.append(finding)
            seen.add(about)
    return shown


def cells(finding: Finding) -> tuple[str, str, str]:
    """Its row under its headline."""
    about = finding.message if finding.detail is None else finding.detail
    return place(finding.path, finding.line), finding.scenario or "", about
