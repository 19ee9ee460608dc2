"""What a rule reports."""

from typing import NamedTuple


class Finding(NamedTuple):
    rule: str
    message: str
    path: str | None = None  # from the git root
    line: int | None = None
    fix: str | None = None
    suite: str | None = None
    scenario: str | None = None
    detail: str | None = None  # stands in for the message under the rule's headline
    owners: tuple[str, ...] | None = None
    commit: str | None = None

    @property
    def with_fix(self) -> str:
        if self.fix:
            return f"{self.message}. Fix: {self.fix}"
        return self.message
