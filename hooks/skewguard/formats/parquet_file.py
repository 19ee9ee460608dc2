"""Parquet as a corpus: a scenario in each row, whose number stands for its line."""

import io
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from skewguard.base import hashing
from skewguard.base.errors import CannotCheck, check_size
from skewguard.formats.checks import check_content
from skewguard.formats.document import Contents, Header

_MAGIC = b"PAR1"
_DAMAGED = "is not a whole Parquet file, or has a column that cannot be read"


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
    try:
        for batch in read_parquet(io.BytesIO(data)):
            size += batch.nbytes
            check_size(size, path)
            names = batch.column_names
            for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                yield dict(zip(names, map(_plain, cells), strict=True))
    except (CannotCheck, MemoryError, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException:  # the library panics on a damaged footer, and that is no Exception
        raise CannotCheck(_DAMAGED, path) from None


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
