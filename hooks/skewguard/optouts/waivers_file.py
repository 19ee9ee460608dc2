"""Reads `.skewguard/waivers.yaml`."""

import re
from contextlib import suppress
from typing import Any

from skewguard.base.patterns import join
from skewguard.base.rules import WAIVABLE
from skewguard.config import Config, settings
from skewguard.config.settings import Settings
from skewguard.optouts import waivers
from skewguard.optouts.waivers import AnyWaiver, KnownFailure, WaivedRun, Waiver
from skewguard.repo.cache import Cache
from skewguard.repo.snapshot import Snapshot

KEYS = {
    "top": ("version", "waivers"),
    "waiver": waivers.KEYS,
    "known_failure": waivers.FAILURE_KEYS,
    "run": waivers.RUN_KEYS,
}
_KINDS: tuple[type[AnyWaiver], ...] = Waiver, KnownFailure, WaivedRun
_WRITTEN_BY = "remove the entry, and let `skewguard waive --scenario` write it"


def load(snapshot: Snapshot, config: Config, cache: Cache) -> list[AnyWaiver]:
    path = config.waivers_path
    if not snapshot.has(path):
        return []

    def parse(data: bytes, _: str) -> list[tuple[int, tuple[Any, ...]]]:
        return [(_KINDS.index(type(waiver)), tuple(waiver)) for waiver in read(data, config)]

    (cached,) = cache.map(("waivers", path), snapshot, [path], parse)
    return [_KINDS[kind]._make(row) for kind, row in cached]


def read(data: bytes, config: Config) -> list[AnyWaiver]:
    top = settings.of(data, config.waivers_path).only(KEYS["top"]).versioned()
    return [_of_any_kind(item, config) for item in top["waivers"].each()]


def _of_any_kind(item: Settings, config: Config) -> AnyWaiver:
    if "run" in item and "path" not in item:
        item = item.only(KEYS["run"])
        run, reason = item["run"].required().lower(), item["reason"].required()
        return WaivedRun(run, reason, _any_expiry(item["expires"]), item.line)
    if "scenario" in item or ("subject" in item and "path" not in item):
        return _known_failure(item.only(KEYS["known_failure"]))
    return _waiver(item.only(KEYS["waiver"]), config)


def _known_failure(item: Settings) -> KnownFailure:
    if lacking := [key for key in waivers.FAILURE_KEYS if not item[key].value]:
        raise item.error(f"has a known failure with no {lacking[0]}; {_WRITTEN_BY}")
    return KnownFailure(
        scenario=item["scenario"].required(),
        suite=item["suite"].required(),
        subject=item["subject"].required(),
        reason=item["reason"].required(),
        expires=_expiry(item["expires"]),
        key=item["key"].texts(),
        line=item.line,
    )


def _waiver(item: Settings, config: Config) -> Waiver:
    return Waiver(
        expires=_any_expiry(item["expires"]),
        path=join(config.folder, item["path"].required()),
        job=item["job"].text(),
        command=" ".join(item["command"].required().split()),
        rule=item["rule"].choice(WAIVABLE),
        reason=item["reason"].required(),
        line=item.line,
    )


def _any_expiry(expires: Settings) -> str | None:
    return None if expires.value is None else _expiry(expires)


def _expiry(expires: Settings) -> str:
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
