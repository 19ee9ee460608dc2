"""Reads `.skewguard/waivers.yaml`."""

import re
from contextlib import suppress
from typing import Any

from skewguard.base.patterns import join
from skewguard.base.rules import WAIVABLE
from skewguard.config import Config, settings
from skewguard.config.settings import Settings
from skewguard.optouts import waivers
from skewguard.optouts.waivers import Waiver
from skewguard.repo.cache import Cache
from skewguard.repo.snapshot import Snapshot

KEYS = {"top": ("version", "waivers"), "waiver": waivers.KEYS}


def load(snapshot: Snapshot, config: Config, cache: Cache) -> list[Waiver]:
    path = config.waivers_path
    if not snapshot.has(path):
        return []

    def parse(data: bytes, _: str) -> list[tuple[Any, ...]]:
        return list(map(tuple, read(data, config)))

    (cached,) = cache.map(("waivers", path), snapshot, [path], parse)
    return list(map(Waiver._make, cached))


def read(data: bytes, config: Config) -> list[Waiver]:
    top = settings.of(data, config.waivers_path).only(KEYS["top"]).versioned()
    return [_waiver(item.only(KEYS["waiver"]), config) for item in top["waivers"].each()]


def _waiver(item: Settings, config: Config) -> Waiver:
    return Waiver(
        expires=_expiry(item["expires"]),
        path=join(config.folder, item["path"].required()),
        job=item["job"].text(),
        command=" ".join(item["command"].required().split()),
        rule=item["rule"].choice(WAIVABLE),
        reason=item["reason"].required(),
        line=item.line,
    )


def _expiry(expires: Settings) -> str | None:
    if expires.value is None:
        return None
    try:
        return iso_date(expires.required())
    except ValueError as error:
        raise expires.error(str(error)) from None


def iso_date(typed: str) -> str:
    """Year first is the one order that cannot be misread."""
    from datetime import date

    parts = re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ]00:00(?::00)?Z?)?", typed.strip())
    if parts:
        with suppress(ValueError):
            return date(*map(int, parts.groups())).isoformat()
    raise ValueError(f"must be a date with the year first, such as 2027-06-30, not {typed!r}")
