"""SARIF 2.1.0, for code scanning."""

from collections import Counter
from typing import Any
from urllib.parse import quote

from skewguard import __version__
from skewguard.base.findings import Finding
from skewguard.base.report import Report
from skewguard.base.rules import RULES, Rule
from skewguard.base.wording import json_text, printable
from skewguard.reports import grouping, verdict_table

MOST_RESULTS = 25_000  # GitHub rejects a run with more


def render(report: Report) -> str:
    driver = {
        "name": "skewguard",
        "version": __version__,
        "rules": [_rule(name, rule) for name, rule in RULES.items()],
    }
    findings = grouping.first_of_each(report.findings)
    invocation = _invocation(report, len(findings))
    run: dict[str, Any] = {"tool": {"driver": driver}, "invocations": [invocation]}
    if report.findings or not report.error:  # an empty list would close the open alerts
        run["results"] = [_result(finding, report.level) for finding in _kept(findings)]
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json_text({"$schema": schema, "version": "2.1.0", "runs": [run]})


def _kept(findings: list[Finding]) -> list[Finding]:
    """The rarest rules come first, so that a flood of one hides no other."""
    if len(findings) <= MOST_RESULTS:
        return findings
    counts = Counter(finding.rule for finding in findings)
    return sorted(findings, key=lambda finding: counts[finding.rule])[:MOST_RESULTS]


def _invocation(report: Report, total: int) -> dict[str, Any]:
    problems = verdict_table.misses(report)
    if report.error:
        problems.append(str(report.error))
    if total > MOST_RESULTS:
        problems.append(
            f"{total - MOST_RESULTS:,} of {total:,} results are left out, since GitHub takes "
            f"{MOST_RESULTS:,}; the json format has them all"
        )
    return {
        "executionSuccessful": report.error is None,
        "exitCode": report.status,
        "toolExecutionNotifications": [
            {"level": "error", "message": _message(problem)} for problem in problems
        ],
    }


def _rule(name: str, rule: Rule) -> dict[str, Any]:
    problem = f"{rule.noun or ''} {rule.problem}".strip().capitalize()
    return {
        "id": name,
        "shortDescription": {"text": problem},
        "fullDescription": {"text": f"{problem}. {rule.cure}"},
        "help": {"text": rule.cure},
    }


def _result(finding: Finding, level: str) -> dict[str, Any]:
    location = {
        "artifactLocation": {"uri": quote(finding.path or ".", errors="surrogateescape")},
        "region": {"startLine": finding.line or 1},
    }
    return {
        "ruleId": finding.rule,
        "level": level,
        "message": _message(finding.with_fix),
        "locations": [{"physicalLocation": location}],
    }


def _message(text: str) -> dict[str, str]:
    """In a SARIF message, square brackets make links and braces make placeholders."""
    escapes = {"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    return {"text": printable(text).translate(str.maketrans(escapes))}
