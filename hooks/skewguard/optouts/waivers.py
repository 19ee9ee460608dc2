"""A reviewed exception to an opt-out rule."""

from typing import NamedTuple

KEYS = ("path", "job", "command", "rule", "reason", "expires")


class Waiver(NamedTuple):
    path: str
    job: str | None
    command: str
    rule: str | None
    reason: str
    expires: str | None  # ISO date
    line: int | None = None

    @property
    def terms(self) -> dict[str, str | None]:
        """What it says, wherever in its file it stands."""
        return {key: getattr(self, key) for key in KEYS}

    def is_expired(self, today: str) -> bool:
        return self.expires is not None and self.expires < today
