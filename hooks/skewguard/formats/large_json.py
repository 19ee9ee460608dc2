"""JSON results that are too large to parse at once without care."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from skewguard.base.errors import CannotCheck
from skewguard.formats import json_file

LARGE = 16 * 1024**2

_SPACE = re.compile(rb"[ \t\r\n]*")
_LEAST_WINDOW = 4096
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


def read_thinned(data: bytes, path: str, key: str, thin: Callable[[Any], Any]) -> dict[str, Any]:
    """A mapping whose list at `key` is parsed item by item, of which `thin` says what to keep."""
    cursor, top = _Cursor(data, path), dict[str, Any]()
    for _ in cursor.items(b"{", b"}"):
        name = cursor.value()
        if not isinstance(name, str) or name in top:
            raise cursor.error()
        cursor.expect(b":")
        if name == key and cursor.peek() == b"[":
            top[name] = [thin(cursor.value()) for _ in cursor.items(b"[", b"]")]
        else:
            top[name] = cursor.value()
    cursor.expect(b"")
    return top


class _Cursor:
    def __init__(self, data: bytes, path: str) -> None:
        self._data = data
        self._path = path
        self._at = 0
        self._last_size = 0

    def peek(self) -> bytes:
        """Past white space. Empty at the end."""
        space = _SPACE.match(self._data, self._at)
        assert space
        self._at = space.end()
        return self._data[self._at : self._at + 1]

    def expect(self, mark: bytes) -> None:
        if self.peek() != mark:
            raise self.error()
        self._at += 1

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
        size = self._last_size = self._size_of_value()
        try:
            value = json_file.read(self._data[self._at : self._at + size], self._path).value
        except CannotCheck:
            raise self.error() from None
        self._at += size
        return value

    def _size_of_value(self) -> int:
        window = max(2 * self._last_size, _LEAST_WINDOW)
        while True:
            # As Latin-1, a character is a byte, wherever the window ends.
            text = self._data[self._at : self._at + window].decode("latin-1")
            with suppress(ValueError, RecursionError):
                return json.JSONDecoder().raw_decode(text)[1]
            if len(text) < window:
                raise self.error()
            window *= 2

    def error(self) -> CannotCheck:
        problem = "from here on it is cut off, is not valid JSON, repeats a key or nests too deep"
        return CannotCheck(problem, self._path, self._data.count(b"\n", 0, self._at) + 1)
