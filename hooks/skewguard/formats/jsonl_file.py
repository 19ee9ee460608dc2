"""JSON Lines as a corpus: a scenario on each line."""

from functools import partial

from skewguard.formats.document import Body, Contents, Header
from skewguard.formats.json_file import read_lines


def contents(data: bytes, path: str, header: Header | None) -> Contents:
    body = Body(0, partial(read_lines, path=path), lambda run: run.count(b"\n"))
    return Contents(rows=read_lines(data, path), find_body=lambda: body)
