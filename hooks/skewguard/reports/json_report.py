"""For machines. Nothing is cut."""

from typing import Any

from skewguard.base.findings import Finding
from skewguard.base.report import FINE, Report
from skewguard.base.verdict import Verdict
from skewguard.base.wording import json_text


def render(report: Report) -> str:
    if report.is_answer:
        return json_text({"version": 1, **report.data})
    verdicts = report.verdicts or ()
    ok = report.status == FINE and all(verdict.safety == "PASS" for verdict in verdicts)
    result: dict[str, Any] = {"version": 1, "ok": ok}
    if error := report.error:
        result["error"] = {"message": error.message, "path": error.path, "line": error.line or None}
    if not report.error or report.findings:
        result["findings"] = list(map(_finding, report.findings))
    if report.verdicts is not None:
        result["verdicts"] = list(map(_verdict, verdicts))
    if report.advice:
        result["advice"] = [{"text": text, "paste": list(paste)} for text, paste in report.advice]
    return json_text({**result, **report.data})


def _finding(finding: Finding) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "rule": finding.rule,
        "suite": finding.suite,
        "scenario": finding.scenario,
        "path": finding.path,
        "line": finding.line or None,
        "message": finding.message,
        "fix": finding.fix,
    }
    if finding.owners is not None:
        fields["owners"] = finding.owners
    if finding.commit:
        fields["commit"] = finding.commit
    return fields


def _verdict(verdict: Verdict) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "suite": verdict.suite,
        "subject": verdict.subject,
        "integrity": verdict.integrity,
        "safety": verdict.safety,
        "score": None,
        "corpus_hash": verdict.corpus_hash,
        "oracle_hash": verdict.oracle_hash,
    }
    if verdict.degraded:
        fields["degraded_score"] = verdict.degraded.overall.rate
    if scores := verdict.scores:
        overall = scores.overall
        fields |= {
            "score": overall.rate,
            "passed": overall.passed,
            "total": overall.total,
            "errors": overall.errors,
            "min_pass_rate": overall.min_pass_rate,
            "by_severity": {
                name: {
                    "passed": t.passed,
                    "total": t.total,
                    "min_pass_rate": t.min_pass_rate,
                    "ok": t.ok,
                }
                for name, t in scores.by_severity.items()
            },
            "not_passed": [{"scenario": id_, "outcome": why} for id_, _, why in scores.not_passed],
        }
    return fields
