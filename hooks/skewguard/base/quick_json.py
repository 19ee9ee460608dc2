"""Canonical JSON by orjson, for the values that it spells as the standard library does."""

from collections.abc import Callable, Iterable
from typing import Any

from orjson import OPT_SORT_KEYS, dumps

_DEL = 0x7F
# Outside these the standard library writes an exponent, in a spelling of its own.
_LEAST_FLOAT, _MOST_FLOAT = 1e-4, 1e16


def writer(otherwise: Callable[[Any], bytes]) -> Callable[[Any], bytes]:
    """`otherwise` gets every other value, and so it alone decides what is refused."""

    def canon(value: Any) -> bytes:
        try:
            if type(value) is dict and _are_plain(value.values()):
                text = dumps(value, None, OPT_SORT_KEYS)
                if text.isascii() and _DEL not in text:
                    return text
        except (TypeError, RecursionError):  # a key that is no text, a huge integer, deep nesting
            pass
        return otherwise(value)

    return canon


def _are_plain(values: Iterable[Any]) -> bool:
    """By exact type: orjson writes NaN as null, and takes enums and UUIDs, which are no JSON."""
    for value in values:
        kind = type(value)
        if kind is str:
            if not value.isascii():  # told at once, which spares writing it twice
                return False
        elif kind is dict:
            if not _are_plain(value.values()):
                return False
        elif kind is list or kind is tuple:
            if not _are_plain(value):
                return False
        elif not (
            kind is int
            or (kind is float and (_LEAST_FLOAT <= abs(value) < _MOST_FLOAT or value == 0))
            or kind is bool
            or value is None
        ):
            return False
    return True
