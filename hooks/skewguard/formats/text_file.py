"""Plain text as a corpus: a scenario on each line that is not blank."""

from skewguard.formats.checks import check_content, decode, with_lf
from skewguard.formats.conflict_markers import check_no_conflict
from skewguard.formats.document import Contents, Header


def contents(data: bytes, path: str, header: Header | None) -> Contents:
    check_content(data, path)
    check_no_conflict(data, path)
    lines = enumerate(with_lf(decode(data, path)).split("\n"), 1)
    return Contents(rows=((number, line) for number, line in lines if line.strip()))
