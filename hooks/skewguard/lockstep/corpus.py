"""A suite's scenarios, as far as the rules need them."""

from typing import Any, NamedTuple


class Corpus(NamedTuple):
    """One mapping by scenario id for each fact, which keeps large corpora small and quick."""

    pins: dict[str, str]
    severities: dict[str, str | None]
    paths: dict[str, str]
    lines: dict[str, int | None]  # None where finding it would take a second pass
    expected: dict[str, Any] | None  # None unless the corpus holds its own expectations
    files: dict[str, str]  # pins, by path from the config's folder
    hash: str
