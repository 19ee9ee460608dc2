"""The table of output formats. Each has a module here with `render(report) -> str`."""

from importlib import import_module

from skewguard.base.report import Report
from skewguard.reports.text import coloured

FORMATS = {
    "text": "text",
    "json": "json_report",
    "github": "github",
    "markdown": "markdown",
    "sarif": "sarif",
}


def render(report: Report, format: str, is_terminal: bool = False) -> str:
    output: str = import_module(f"{__name__}.{FORMATS[format]}").render(report)
    if format == "text" and is_terminal:
        return coloured(output)
    return output
