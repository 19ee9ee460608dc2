"""A results file that is not as its format should be."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from skewguard.base.errors import CannotCheck
from skewguard.base.wording import brief, some


class BadResult(Exception):
    """What is wrong. Whoever knows the file and the line adds them."""

    def at(self, path: str, line: int | None = None) -> CannotCheck:
        return CannotCheck(str(self), path, line)


@contextmanager
def placed(path: str, line: int | None = None) -> Iterator[None]:
    try:
        yield
    except BadResult as error:
        raise error.at(path, line) from None


def mapping(value: Any, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadResult(f"{what} must be a mapping")
    return value


def mappings(value: Any, what: str) -> list[dict[str, Any]]:
    if not isinstance(value, list | None):
        raise BadResult(f"the {what} must be a list")
    return [mapping(item, f"each of the {what}") for item in value or ()]


def check_scorers(wanted: Iterable[str], present: Collection[str]) -> None:
    """A name that nothing has is a slip in the config, and no fault of the run."""
    for name in wanted:
        if present and name not in present:
            listed = some(sorted(map(brief, present)))
            raise BadResult(
                f"gate.scorers names {name!r}, which no result has; they have: {listed}"
            )
