"""JSON Lines as a corpus: a scenario on each line."""

from functools import partial

from skewguard.formats.document import Contents, Header
from skewguard.formats.json_file import read_lines


def contents(data: bytes, path: str, header: Header | None) -> Contents:
    return Contents(rows=read_lines(data, path), rows_between=partial(read_lines, data, path))
