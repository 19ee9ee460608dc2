"""What a reader is asked, and what it gives."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

Trail = Sequence[str | int]
Rows = Iterable[tuple[int | None, Any]]  # the line, if it is at hand, and the value of each


class Document:
    def __init__(self, value: Any) -> None:
        self.value = value

    def line(self, trail: Trail = ()) -> int | None:
        """The line of the value at `trail`, or of the nearest one above it."""
        return None

    def line_at_hand(self, trail: Trail) -> int | None:
        """The same, or None where finding it takes a second pass over the file."""
        return self.line(trail)

    def as_typed(self, mapping: dict[str, Any], key: str) -> Any:
        """The text that was typed, where the format read it as something else."""
        return mapping[key]


class Header(NamedTuple):
    """How to tell a table's header from the titles above it."""

    columns: Sequence[str]  # some that it must have
    described: str  # as an error names them


class Body(NamedTuple):
    """The rows of a file, where any run of whole ones can be read without the others."""

    start: int  # the offset of the first
    rows_in: Callable[[bytes], Rows]  # with lines that count from the run's start
    count_lines: Callable[[bytes], int]
    quote: bytes = b""  # between a pair of these, a line's end does not end the row
    row_end: re.Pattern[bytes] | None = None  # the byte that ends a row, if not a line's end


class Contents(NamedTuple):
    """A corpus file holds documents, which are searched for scenarios, or a scenario a row."""

    documents: Sequence[Document] = ()
    rows: Rows = ()
    find_body: Callable[[], Body] | None = None


class Reader(Protocol):
    """A module that reads one format of corpus."""

    def contents(self, data: bytes, path: str, header: Header | None) -> Contents:
        """Raises CannotCheck for bad input. Only tables use `header`, and guess it for None."""
