"""Notes the nested settings of a model, a task or a scorer as conditions."""

from collections.abc import Collection
from typing import Any

from skewguard.results.conditions import note
from skewguard.results.harnesses.reading import Fields
from skewguard.results.table import Run


def fields(value: Any) -> Fields:
    return value if isinstance(value, dict) else {}


def note_settings(run: Run, name: str, settings: Any, idle: Collection[str] = ()) -> None:
    """`idle` are the harness's own names for what cannot change an answer."""
    note(run, name, _as_mappings(fields(settings), idle))


def note_given(run: Run, name: str, settings: Any, idle: Collection[str] = ()) -> None:
    """For settings that a harness records only where they are set.

    Files are compared on the fields that both have, so which are set is a condition too.
    """
    before = set(run.conditions)
    note_settings(run, name, settings, idle)
    given = sorted(field.removeprefix(f"{name}.") for field in run.conditions.keys() - before)
    run.conditions[f"{name}.given"] = ",".join(given) or "none"


def _as_mappings(value: Any, idle: Collection[str]) -> Any:
    """`note` looks for secrets in mappings alone."""
    if isinstance(value, list):
        value = {"length": len(value), **dict(enumerate(value))}
    if not isinstance(value, dict):
        return value
    return {key: _as_mappings(part, idle) for key, part in value.items() if key not in idle}
