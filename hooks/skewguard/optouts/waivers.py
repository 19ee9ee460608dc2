"""A reviewed exception: to an opt-out rule, for a scenario that is known to fail, or for a run."""

import time
from typing import Any, NamedTuple

KEYS = ("path", "job", "command", "rule", "reason", "expires")
# The first and the last differ between scenarios, so git keeps each side of a conflict whole.
FAILURE_KEYS = ("scenario", "suite", "subject", "reason", "expires", "key")
RUN_KEYS = ("run", "reason", "expires")
REASON = "why this is safe"  # stands for one in a printed command


def today() -> str:
    return time.strftime("%Y-%m-%d", time.gmtime())


class Waiver(NamedTuple):
    path: str
    job: str | None
    command: str
    rule: str | None
    reason: str
    expires: str | None  # ISO date
    line: int | None = None

    @property
    def terms(self) -> dict[str, Any]:
        """What it says, wherever in its file it stands."""
        return {key: getattr(self, key) for key in KEYS}

    @property
    def name(self) -> str:
        return f"waiver for `{self.command}` in {self.path}"

    def is_expired(self, today: str) -> bool:
        return self.expires is not None and self.expires < today


class KnownFailure(NamedTuple):
    scenario: str
    suite: str
    subject: str  # a name or a glob
    reason: str
    expires: str  # ISO date
    key: tuple[str, ...]  # the scenario's lasting key, as it was accepted
    line: int | None = None

    @property
    def terms(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in FAILURE_KEYS}

    @property
    def name(self) -> str:
        return f"waiver for the failure of {self.scenario} on {self.subject}"

    def is_expired(self, today: str) -> bool:
        return self.expires < today

    def is_for(self, subject: str | None) -> bool:
        """Brackets are literal, since models have names such as `large[1m]`."""
        from fnmatch import fnmatchcase

        return fnmatchcase(subject or "", self.subject.replace("[", "[[]"))


class WaivedRun(NamedTuple):
    """A run that is to be taken as never made."""

    run: str
    reason: str
    expires: str | None  # ISO date
    line: int | None = None

    @property
    def terms(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in RUN_KEYS}

    @property
    def name(self) -> str:
        return f"waiver for the run {self.run}"

    def is_expired(self, today: str) -> bool:
        return self.expires is not None and self.expires < today


AnyWaiver = Waiver | KnownFailure | WaivedRun
