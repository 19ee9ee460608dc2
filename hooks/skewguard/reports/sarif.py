"""SARIF 2.1.0, for code scanning."""

from typing import Any
from urllib.parse import quote

from skewguard import __version__
from skewguard.base.findings import Finding
from skewguard.base.report import Report
from skewguard.base.rules import RULES, Rule
from skewguard.base.wording import json_text, printable
from skewguard.reports import grouping, verdict_table


def render(report: Report) -> str:
    driver = {
        "name": "skewguard",
        "version": __version__,
        "rules": [_rule(name, rule) for name, rule in RULES.items()],
    }
    run: dict[str, Any] = {"tool": {"driver": driver}, "invocations": [_invocation(report)]}
    if report.findings or not report.error:  # an empty list would close the open alerts
        findings = grouping.first_of_each(report.findings)
        run["results"] = [_result(finding, report.level) for finding in findings]
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json_text({"$schema": schema, "version": "2.1.0", "runs": [run]})


def _invocation(report: Report) -> dict[str, Any]:
    problems = verdict_table.misses(report)
    if report.error:
        problems.append(str(report.error))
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
