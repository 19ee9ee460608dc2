"""CSV and TSV as spreadsheets save them."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from skewguard import formats
from skewguard.base.errors import CannotCheck
from skewguard.base.wording import brief, count

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 20  # the most rows that may stand above the header

Row = tuple[int, list[str]]


def read(
    data: bytes, path: str, is_header: Callable[[list[str]], bool], wanted: str
) -> Iterator[tuple[int, dict[str, str]]]:
    """The line and cells of each row. The header, which holds `wanted`, settles the separator."""
    formats.check_content(data, path)
    formats.check_no_conflict(data, path)
    formats.decode(data, path)
    separator, header_line, header = _find_header(data, path, is_header, wanted)
    named = [name for name in header if name]
    if repeated := next((name for name in named if named.count(name) > 1), None):
        raise formats.duplicate_key(repeated, path, header_line, header_line)
    for line, cells in _rows(data, separator, path):
        if line < header_line and _width(cells) >= max(len(named), 2):
            raise CannotCheck(f"this row stands above the header on line {header_line}", path, line)
        if line <= header_line:
            continue
        if cells == header:
            raise CannotCheck(f"this row repeats the header of line {header_line}", path, line)
        if len(cells) == len(header) == len(named):
            yield line, dict(zip(header, cells, strict=True))
        else:
            yield line, _uneven_row(header, cells, path, line)


def likely_header(data: bytes, path: str) -> list[str]:
    """For a table whose columns nobody has named: the reading with the most even, full rows."""
    readings = []
    for rows in _first_rows(data, path).values():
        widest = max(_width(cells) for _, cells in rows)
        # An index column has no name, so a header may be one short.
        at = next(
            n for n, (_, cells) in enumerate(rows) if _width(cells) + (not cells[0]) >= widest
        )
        header = rows[at][1]
        is_even = all(len(cells) == len(header) for _, cells in rows[at:])
        readings.append((widest > 1, is_even, len(rows) - at, widest, header))
    return max(readings)[-1] if readings else []


def _width(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _first_rows(data: bytes, path: str) -> dict[str, list[Row]]:
    """By each separator, as far as they can be read with it."""
    found: dict[str, list[Row]] = {}
    for separator in _SEPARATORS:
        with suppress(CannotCheck):
            for line, cells in islice(_rows(data, separator, path), _TITLE_ROWS + 1):
                found.setdefault(separator, []).append((line, [cell.strip() for cell in cells]))
    return found


def _find_header(
    data: bytes, path: str, is_header: Callable[[list[str]], bool], wanted: str
) -> tuple[str, int, list[str]]:
    by_separator = _first_rows(data, path).items()
    found = [
        (sep, line, cells) for sep, rows in by_separator for line, cells in rows if is_header(cells)
    ]
    if found:
        return max(found, key=lambda candidate: len(candidate[2]))
    columns = ", ".join(map(brief, filter(None, likely_header(data, path))))
    raise CannotCheck(f"no header row has {wanted}; its columns are: {columns[:300]}", path, 1)


def _rows(data: bytes, separator: str, path: str) -> Iterator[Row]:
    csv.field_size_limit(2**31 - 1)
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace")  # reads any line end as LF
    reader = csv.reader(text, delimiter=separator, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        cause = "a quote is never closed" if "end of data" in str(error) else str(error)
        raise CannotCheck(f"is not a valid table: {cause}", path, line) from None


def _uneven_row(header: list[str], cells: list[str], path: str, line: int) -> dict[str, str]:
    """Empty cells under no name are a spreadsheet's padding. One unnamed column is an index."""
    unnamed = [cell for name, cell in zip(header, cells, strict=False) if cell and not name]
    if any(header[len(cells) :]) or any(cells[len(header) :]) or len(unnamed) > 1:
        raise CannotCheck(
            f"this row has {count(len(cells), 'cell')} and the header names {_width(header)}; "
            "it is cut off, or a cell needs quotes",
            path,
            line,
        )
    return {name: cell for name, cell in zip(header, cells, strict=False) if name or cell}
