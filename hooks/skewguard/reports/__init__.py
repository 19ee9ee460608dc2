"""The table of output formats. Each has a module here with `render(report) -> str`."""

import os
from importlib import import_module
from typing import NamedTuple

from skewguard.base.report import Report
from skewguard.reports.text import coloured

FORMATS = {
    "text": "text",
    "json": "json_report",
    "github": "github",
    "markdown": "markdown",
    "html": "html_report",
    "sarif": "sarif",
    "junit": "junit_report",
}


def render(report: Report, format: str, is_terminal: bool = False) -> bytes:
    text: str = import_module(f"{__name__}.{FORMATS[format]}").render(report)
    if format == "text" and is_terminal:
        text = coloured(text)
    return f"{text}\n".encode(errors="backslashreplace") if text else b""


class Output(NamedTuple):
    format: str
    path: str

    def within(self, folder: str) -> "Output":
        return self._replace(path=os.path.join(folder, self.path))

    def write(self, report: Report) -> None:
        """In place, since the file may be a pipe or one that a CI runner holds."""
        os.makedirs(os.path.dirname(self.path) or ".", exist_ok=True)
        with open(self.path, "wb") as file:
            file.write(render(report, self.format))
