"""A JSON list of mappings as rows, so that a large one can be read in blocks."""

import re
from itertools import repeat

from jiter import from_json

from skewguard.base.errors import CannotCheck
from skewguard.formats.document import Body, Rows

_SPACE = b" \t\r\n"
_LARGEST_ITEM = 1 << 19
_TOP = re.compile(rb'(?:\xef\xbb\xbf)?[ \t\r\n]*\[(?P<opening>[ \t\r\n]*\{[ \t\r\n]*"[^"]*")')


def find_body(data: bytes, path: str) -> Body | None:
    """It guesses that an item ends at a comma before text that opens as the first item does.

    A wrong guess does no harm: runs that each parse as a list are the whole list, in any case.
    """
    top = _TOP.match(data)
    if not top or not data[-1024:].rstrip(_SPACE).endswith(b"]"):
        return None

    def rows_in(run: bytes) -> Rows:
        items = run.rstrip(_SPACE)[:-1]  # less its comma, or the list's bracket
        try:
            values = from_json(b"[%b]" % items, catch_duplicate_keys=True, cache_mode="keys")
        except ValueError:
            raise CannotCheck("is not a list of whole items", path) from None
        return zip(repeat(None), values)

    row_end = re.compile(rb",(?= ?%b)" % re.escape(top["opening"]))
    if not row_end.search(data, 0, _LARGEST_ITEM):
        return None
    return Body(top.start("opening"), rows_in, lambda run: 0, row_end=row_end)
