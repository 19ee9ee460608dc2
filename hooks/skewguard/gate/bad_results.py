"""A results file that is not as its format should be."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from skewguard.base.errors import CannotCheck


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
