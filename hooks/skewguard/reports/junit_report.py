"""JUnit XML, for a CI system's test page: a case for each finding and each threshold."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from skewguard.base.errors import place
from skewguard.base.report import Report
from skewguard.base.verdict import Verdict
from skewguard.base.wording import printable
from skewguard.reports import grouping, verdict_table


def render(report: Report) -> str:
    tag = "failure" if report.status else None
    alone = _case("skewguard", report.summary or "check", tag, report.summary)
    cases = list(_cases(report)) or [alone]
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="skewguard", tests=str(len(cases)))
    suite.extend(cases)
    for tag, attribute in (("failure", "failures"), ("error", "errors"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True).decode()  # type: ignore[no-any-return]


def _cases(report: Report) -> Iterator[Element]:
    if report.error:
        yield _case("skewguard", "could not check", "error", str(report.error))
    tag = "skipped" if report.informs else "failure"
    for finding in grouping.first_of_each(report.findings):
        name = finding.scenario or place(finding.path, finding.line)
        yield _case(finding.rule, name, tag, finding.with_fix)
    for verdict in report.verdicts or ():
        yield from _of_verdict(verdict)


def _of_verdict(verdict: Verdict) -> Iterator[Element]:
    if verdict.scores is None:
        yield _case(verdict.suite, "integrity", "failure", verdict.integrity)
        for name in verdict.cannot_pass:
            yield _case(verdict.suite, f"safety: {name}", "failure", "it is missed already")
        return
    yield _case(verdict.suite, "integrity")
    for check in verdict.checks:
        miss = verdict_table.miss(check)
        yield _case(verdict.suite, f"safety: {check.name}", miss and "failure", miss or "")


def _case(group: str, name: str, tag: str | None = None, message: str = "") -> Element:
    case = Element("testcase", classname=printable(group), name=printable(name))
    if tag:
        SubElement(case, tag, message=printable(message))
    return case
