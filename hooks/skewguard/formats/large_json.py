"""JSON results that are too large to parse at once without care."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, BinaryIO

from skewguard.base.errors import CannotCheck, check_size
from skewguard.formats import json_file

LARGE = 16 * 1024**2

_SPACE = re.compile(rb"[ \t\r\n]+")
_OPENS_A_BLOCK = re.compile(rb"[\[{]\r?\n")
_LEAST_WINDOW, _LEAST_READ = 4096, 1 << 20
_MOST_GROWTH = 40  # from text to objects


def check_fits(data: bytes, path: str) -> None:
    """jiter aborts the process where memory is capped. The standard parser raises, so it tries."""
    if len(data) < LARGE or not _is_capped_below(len(data) * _MOST_GROWTH):
        return
    try:
        with suppress(ValueError, RecursionError):  # the real parse words these
            # The pairs take the room that jiter needs to catch a repeated key.
            json.loads(data, object_pairs_hook=dict)
    except MemoryError:
        raise CannotCheck("is too large for the memory that this process may use", path) from None


def _is_capped_below(size: int) -> bool:
    if sys.platform != "win32":
        import resource

        caps = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
        return any(0 <= cap < size for cap in caps)
    return False


def read_thinned(
    stream: BinaryIO, path: str, thin: Mapping[str, Callable[[Any, dict[str, Any]], Any]]
) -> dict[str, Any]:
    """A mapping whose lists at the keys of `thin` are parsed item by item, to keep a part of each.

    Each function gets an item and what stood before its list. Only a few items are held at a time.
    """
    cursor, top = _Cursor(stream, path), dict[str, Any]()
    for _ in cursor.items(b"{", b"}"):
        name = cursor.value()
        if not isinstance(name, str) or name in top:
            raise cursor.error()
        cursor.expect(b":")
        if name in thin and cursor.peek() == b"[":
            top[name] = [thin[name](cursor.value(), top) for _ in cursor.items(b"[", b"]")]
        else:
            top[name] = cursor.value()
    cursor.expect(b"")
    return top


class _Cursor:
    def __init__(self, stream: BinaryIO, path: str) -> None:
        self._stream = stream
        self._path = path
        self._data = b""  # a part of the stream
        self._at = 0
        self._passed = 0  # the bytes before that part
        self._indent = b""  # the last line break and the spaces after it
        self._last_size = 0

    def _hold(self, size: int) -> bool:
        """Reads on until that many bytes lie ahead. False if the stream ends first."""
        if len(self._data) - self._at < size:
            more = self._stream.read(max(size, _LEAST_READ))
            self._passed += self._at
            self._data, self._at = self._data[self._at :] + more, 0
        return len(self._data) - self._at >= size

    def peek(self) -> bytes:
        """Past white space. Empty at the end."""
        while self._hold(1) and (space := _SPACE.match(self._data, self._at)):
            self._at = space.end()
            if (line_break := space[0].rfind(b"\n")) >= 0:
                self._indent = space[0][line_break:]
        return self._data[self._at : self._at + 1]

    def expect(self, mark: bytes) -> None:
        if self.peek() != mark:
            raise self.error()
        self._at += len(mark)

    def items(self, opening: bytes, closing: bytes) -> Iterator[None]:
        """Stops before each item, for the caller to read it."""
        self.expect(opening)
        if self.peek() != closing:
            yield
            while self.peek() == b",":
                self._at += 1
                yield
        self.expect(closing)

    def value(self) -> Any:
        self.peek()
        for measure in (self._size_by_indent, self._size_by_parsing):
            if size := self._size(measure):
                with suppress(CannotCheck):
                    text = self._data[self._at : self._at + size]
                    value = json_file.read(text, self._path).value
                    self._at, self._last_size = self._at + size, size
                    return value
        raise self.error()

    def _size(self, measure: Callable[[int], int | None]) -> int | None:
        """`measure` gives None to ask for a wider window."""
        window = max(2 * self._last_size, _LEAST_WINDOW)
        while True:
            has_more = self._hold(window)
            if (size := measure(window)) is not None or not has_more:
                return size
            window *= 2
            check_size(window // 2, self._path)

    def _size_by_indent(self, window: int) -> int | None:
        """A guess, which spares a parse: a bracket closes at the indent at which it opened."""
        if not (self._indent and _OPENS_A_BLOCK.match(self._data, self._at)):
            return 0
        line = re.compile(re.escape(self._indent) + rb"[^ \t]")
        found = line.search(self._data, self._at, self._at + window)
        return found and found.end() - self._at

    def _size_by_parsing(self, window: int) -> int | None:
        # As Latin-1, a character is a byte, wherever the window ends.
        text = self._data[self._at : self._at + window].decode("latin-1")
        with suppress(ValueError, RecursionError):
            return json.JSONDecoder().raw_decode(text)[1]
        return None

    def error(self) -> CannotCheck:
        problem = "from here on it is cut off, is not valid JSON, repeats a key or nests too deep"
        self._stream.seek(0)
        line, before = 1, self._passed + self._at
        while before and (part := self._stream.read(min(before, _LEAST_READ))):
            line, before = line + part.count(b"\n"), before - len(part)
        return CannotCheck(problem, self._path, line)
