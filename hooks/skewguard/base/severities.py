"""Severity labels."""

from collections.abc import Iterable, Sequence
from typing import Any

# The usual labels, worst first.
SEVERITIES = (
    *("catastrophic", "critical", "severe", "high", "major"),
    *("medium", "moderate", "low", "minor", "informational"),
)
UNLABELLED = "unlabelled"  # what the config calls a scenario with no severity


def label(severity: Any) -> str | None:
    """A severity in the form that compares."""
    if severity is None:
        return None
    return str(severity).strip().lower() or None


def rank(severity: str, listed: Sequence[str]) -> int:
    """0 for the worst. `listed` is `corpus.severities`; without it, the usual labels count."""
    order = listed or SEVERITIES
    if severity in order:
        return order.index(severity)
    return len(order)


def near_miss(severity: str, others: Iterable[str]) -> str | None:
    """The label that this one looks like a slip for. `p1` is no slip for `p2`."""
    import difflib

    if severity in SEVERITIES:
        return None
    alike = [other for other in others if _digits(other) == _digits(severity) and other != severity]
    return next(iter(difflib.get_close_matches(severity, alike, n=1, cutoff=0.74)), None)


def _digits(text: str) -> list[str]:
    return list(filter(str.isdigit, text))
