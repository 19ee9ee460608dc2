"""Reads `.skewguard/waivers.yaml`."""

import re
from typing import Any

from skewguard.base.patterns import join
from skewguard.config import Config, settings
from skewguard.config.settings import Settings
from skewguard.optouts.waivers import WAIVABLE, Waiver
from skewguard.repo.cache import Cache
from skewguard.repo.snapshot import Snapshot

KEYS = {"top": ("version", "waivers"), "waiver": Waiver._fields[:-1]}


def load(snapshot: Snapshot, config: Config, cache: Cache) -> list[Waiver]:
    path = config.waivers_path
    if not snapshot.has(path):
        return []

    def parse(data: bytes, _: str) -> list[tuple[Any, ...]]:
        return list(map(tuple, read(data, config)))

    return list(map(Waiver._make, cache.map(("waivers", path), snapshot, [path], parse)[0]))


def read(data: bytes, config: Config) -> list[Waiver]:
    top = settings.of(data, config.waivers_path).only(KEYS["top"]).versioned()
    return [_waiver(item.only(KEYS["waiver"]), config) for item in top["waivers"].each()]


def _waiver(item: Settings, config: Config) -> Waiver:
    try:
        expires = None if item["expires"].value is None else iso_date(item["expires"].required())
    except ValueError as error:
        raise item["expires"].error(str(error)) from None
    return Waiver(
        path=join(config.folder, item["path"].required()),
        job=item["job"].text(),
        command=" ".join(item["command"].required().split()),
        rule=item["rule"].choice(WAIVABLE),
        reason=item["reason"].required(),
        expires=expires,
        line=item.line or 0,
    )


def iso_date(typed: str) -> str:
    """Year first is the one order that cannot be misread."""
    from datetime import date

    parts = re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ]00:00(?::00)?Z?)?", typed.strip())
    try:
        return date(*map(int, parts.groups() if parts else "000")).isoformat()
    except ValueError:
        raise ValueError(
            f"must be a date with the year first, such as 2027-06-30, not {typed!r}"
        ) from None
