"""Parquet as a corpus: a scenario in each row, whose number stands for its line."""

import io
import struct
import tempfile
import zoneinfo
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

from skewguard.base import hashing
from skewguard.base.errors import CannotCheck, check_size
from skewguard.formats.checks import check_content
from skewguard.formats.document import Contents, Header

_MAGIC = b"PAR1"
_DAMAGED = "is not a whole Parquet file, or has a column that cannot be read"
_UTC_NAMES = ("UTC", "Etc/UTC", "GMT")
# A TZif file with no transitions, one offset of zero, and a name of four bytes.
_UTC_FILE = struct.pack(">4s16x6llbb4s", b"TZif", 0, 0, 0, 0, 1, 4, 0, 0, 0, b"UTC")


def contents(data: bytes, path: str, header: Header | None) -> Contents:
    check_content(data, path)
    if not (data.startswith(_MAGIC) and data.endswith(_MAGIC)):
        raise CannotCheck(_DAMAGED, path)
    return Contents(rows=enumerate(_rows(data, path), 1))


def _rows(data: bytes, path: str) -> Iterator[dict[str, Any]]:
    try:
        from arro3.io import read_parquet
    except ImportError:
        raise CannotCheck(
            "Parquet needs an extra: `pip install arro3-io`, and give each of skewguard's hooks "
            "`additional_dependencies: [arro3-io]`",
            path,
        ) from None
    size = 0
    _utc_zones()
    try:
        for batch in read_parquet(io.BytesIO(data)):
            size += batch.nbytes
            check_size(size, path)
            names = batch.column_names
            for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                yield dict(zip(names, map(_plain, cells), strict=True))
    except (CannotCheck, MemoryError, KeyboardInterrupt, GeneratorExit):
        raise
    except zoneinfo.ZoneInfoNotFoundError:
        raise CannotCheck(
            "has times in a zone that this machine does not know: `pip install tzdata`, "
            "and add it to the `additional_dependencies` of each of skewguard's hooks",
            path,
        ) from None
    except BaseException:  # the library panics on a damaged footer, and that is no Exception
        raise CannotCheck(_DAMAGED, path) from None


@cache
def _utc_zones() -> list[zoneinfo.ZoneInfo]:
    """The library asks `zoneinfo` even for UTC, and Windows has no time-zone database.

    So UTC is loaded once from a file of our own. `zoneinfo` remembers a zone while it is held.
    """
    with suppress(zoneinfo.ZoneInfoNotFoundError):
        return list(map(zoneinfo.ZoneInfo, _UTC_NAMES))
    before = zoneinfo.TZPATH
    with tempfile.TemporaryDirectory() as folder:
        for name in _UTC_NAMES:
            file = Path(folder, name)
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(_UTC_FILE)
        zoneinfo.reset_tzpath([folder])
        try:
            return list(map(zoneinfo.ZoneInfo, _UTC_NAMES))
        finally:
            zoneinfo.reset_tzpath(before)


def _plain(value: Any) -> Any:
    """The value in JSON's types."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {key: _plain(child) for key, child in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, bytes):
        return f"sha256:{hashing.sha256([value])}"
    if isinstance(value, Decimal) or not hasattr(value, "isoformat"):
        return str(value)
    return value.isoformat()
