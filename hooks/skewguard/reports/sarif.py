"""SARIF 2.1.0, for code scanning."""

from typing import Any
from urllib.parse import quote

from skewguard import __version__
from skewguard.base import rules
from skewguard.base.findings import Finding
from skewguard.base.report import Report
from skewguard.base.wording import json_text, printable
from skewguard.reports import verdict_table


def render(report: Report) -> str:
    problems = [miss for verdict in report.verdicts or () for miss in verdict_table.misses(verdict)]
    problems += [str(report.error)] if report.error else []
    invocation = {
        "executionSuccessful": report.error is None,
        "exitCode": report.status,
        "toolExecutionNotifications": [
            {"level": "error", "message": _message(problem)} for problem in problems
        ],
    }
    driver = {
        "name": "skewguard",
        "version": __version__,
        "rules": [_rule(name, rule) for name, rule in rules.RULES.items()],
    }
    run: dict[str, Any] = {"tool": {"driver": driver}, "invocations": [invocation]}
    if report.findings or not report.error:  # an empty list would close the open alerts
        level = "warning" if report.informs else "error"
        run["results"] = [_result(f, level) for f in rules.first_of_each(report.findings)]
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json_text({"$schema": schema, "version": "2.1.0", "runs": [run]})


def _rule(name: str, rule: rules.Rule) -> dict[str, Any]:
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
