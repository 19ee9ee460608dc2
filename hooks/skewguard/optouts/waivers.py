"""A reviewed exception to an opt-out rule."""

from typing import NamedTuple

WAIVABLE = ("unwaived-flag", "undeclared-mode", "gate-masked")


class Waiver(NamedTuple):
    path: str
    job: str | None
    command: str
    rule: str | None
    reason: str
    expires: str | None  # ISO date
    line: int = 0
