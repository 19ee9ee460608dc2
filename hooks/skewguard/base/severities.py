"""Severity labels."""

from typing import Any

# The usual labels, worst first.
SEVERITIES = ("critical", "severe", "high", "major", "medium", "moderate", "low", "minor")


def label(severity: Any) -> str | None:
    """A severity in the form that compares."""
    if severity is None:
        return None
    return str(severity).strip().lower() or None
