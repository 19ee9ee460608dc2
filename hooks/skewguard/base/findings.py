"""What a rule reports. Its path is from the git root."""

from typing import NamedTuple

from skewguard.base.errors import place


class Finding(NamedTuple):
    rule: str
    message: str
    path: str | None = None
    line: int | None = None
    fix: str | None = None
    suite: str | None = None
    scenario: str | None = None
    detail: str | None = None  # stands in for the message under the rule's headline
    owners: tuple[str, ...] | None = None
    commit: str | None = None

    @property
    def cells(self) -> tuple[str, str, str]:
        """Its row under its rule's headline."""
        about = self.message if self.detail is None else self.detail
        return place(self.path, self.line), self.scenario or "", about

    @property
    def with_fix(self) -> str:
        return f"{self.message}. Fix: {self.fix}" if self.fix else self.message
