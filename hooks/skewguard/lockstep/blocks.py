"""A large file of rows in blocks, which processes can share and which survive an edit elsewhere."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from blake3 import blake3

from skewguard.base import hashing, parallel
from skewguard.formats import Body

BYTES = 1 << 17  # what a larger block is parsed into, the allocator would hand back each time
FEWEST = 8  # that are worth making, or worth a process
_MOST_LINES_IN_QUOTES = 1000


class Block(NamedTuple):
    """The cache stores it as a plain tuple."""

    head: bytes  # a digest of its first line, by which it is found again wherever it moves
    size: int
    digest: bytes  # of its bytes and of all that stands above the file's rows
    lines: int
    rows: Any  # as `work` gave them


def parse(
    data: bytes,
    body: Body,
    work: Callable[[bytes, hashing.Canon], Any],
    earlier: Sequence[Block],
) -> list[Block]:
    """Runs `work` on the blocks that the file's `earlier` version does not have."""
    file = _File(data, body)
    pieces = list(file.pieces({block.head: block for block in earlier}))
    spans = [piece for piece in pieces if isinstance(piece, range)]
    canon = hashing.canon_for(sum(map(len, spans)))

    def parse_each(spans: Sequence[range]) -> list[tuple[Any, ...]]:
        return [tuple(file.block(span, lambda run: work(run, canon))) for span in spans]

    fresh = map(Block._make, parallel.map_shares(parse_each, spans, least=FEWEST, piecemeal=True))
    return [next(fresh) if isinstance(piece, range) else piece for piece in pieces]


class _File:
    def __init__(self, data: bytes, body: Body) -> None:
        self._data = data
        self._view = memoryview(data)
        self._body = body

    def pieces(self, known: dict[bytes, Block]) -> Iterator[Block | range]:
        """Each block that is still as it was, and the spans between them."""
        start = self._body.start
        while start < len(self._data):
            block = known.get(self._head(start))
            if block and self._is_at(start, block):
                yield block
                start += block.size
            else:
                end = self._end_of_new(start, known)
                yield range(start, end)
                start = end

    def block(self, span: range, work: Callable[[bytes], Any]) -> Block:
        run = self._data[span.start : span.stop]
        digest = self._digest(span.start, span.stop)
        return Block(
            self._head(span.start), len(run), digest, self._body.count_lines(run), work(run)
        )

    def _is_at(self, start: int, block: Block) -> bool:
        end = start + block.size
        return self._end_of_line(end - 1) == end and self._digest(start, end) == block.digest

    def _end_of_new(self, start: int, known: dict[bytes, Block]) -> int:
        """Where a known block starts, or else where this one is large enough."""
        limit = self._end_of_row(start, start + 2 * BYTES if known else start + BYTES)
        end = self._end_of_line(start) if known else limit
        while end < limit and self._head(end) not in known:
            end = self._end_of_line(end)
        return end

    def _end_of_row(self, start: int, near: int) -> int:
        """If this is wrong, the block ends inside a quotation, and its reader refuses it."""
        end, quote = self._end_of_line(near), self._body.quote
        first = self._data.find(quote, start, end) if quote else -1  # far quicker than counting
        quotes = self._data.count(quote, first, end) if first >= 0 else 0
        for _ in range(_MOST_LINES_IN_QUOTES):
            if quotes % 2 == 0:
                break
            start, end = end, self._end_of_line(end)
            quotes += self._data.count(quote, start, end)
        return end

    def _end_of_line(self, offset: int) -> int:
        """Or of the row, in a file whose rows are not lines."""
        if row_end := self._body.row_end:
            found = row_end.search(self._data, offset)
            return found.end() if found else len(self._data)
        return self._data.find(b"\n", offset) + 1 or len(self._data)

    def _head(self, start: int) -> bytes:
        return blake3(self._view[start : self._end_of_line(start)]).digest(16)

    def _digest(self, start: int, end: int) -> bytes:
        return blake3(self._view[: self._body.start]).update(self._view[start:end]).digest()
