"""GitHub Actions annotations, followed by the text report for the log."""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest

from skewguard.base import rules
from skewguard.base.findings import Finding
from skewguard.base.report import Report
from skewguard.base.wording import count, printable
from skewguard.reports import text, verdict_table

_KEPT = 10  # the runner drops further annotations of a level


def render(report: Report) -> str:
    return "\n".join([*_annotations(report), text.render(report)])


def _annotations(report: Report) -> Iterator[str]:
    level = "warning" if report.informs else "error"
    annotations = [
        _command("error", miss, title="safety threshold")
        for verdict in report.verdicts or ()
        for miss in verdict_table.misses(verdict)
    ]
    if error := report.error:
        annotations.append(
            _command("error", error.message, file=error.path, line=error.line, title="skewguard")
        )
    yield from annotations
    # One of each rule in turn, so that a long list cannot crowd out another rule.
    findings = rules.first_of_each(report.findings)
    in_turn = filter(None, chain(*zip_longest(*(group for _, _, group in rules.grouped(findings)))))
    room = max(_KEPT - len(annotations), 0)
    yield from (_finding(level, finding) for finding in islice(in_turn, room))
    if len(findings) > room:
        yield _command("notice", f"{count(len(findings), 'finding')} in all; see the log")


def _finding(level: str, finding: Finding) -> str:
    return _command(
        level, finding.with_fix, file=finding.path, line=finding.line, title=finding.rule
    )


def _command(level: str, message: str, **properties: str | int | None) -> str:
    listed = ",".join(
        f"{name}={_escape(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value
    )
    return f"::{level}{' ' if listed else ''}{listed}::{_escape(message)}"


def _escape(value: str) -> str:
    return printable(value.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
