"""Markdown as one scenario: the fields of its front matter, and `body`."""

import re
from typing import Any

from skewguard.base.errors import CannotCheck
from skewguard.formats import yaml_file
from skewguard.formats.checks import check_content, decode, with_lf
from skewguard.formats.conflict_markers import check_no_conflict
from skewguard.formats.document import Contents, Document, Header, Trail

_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"(?m)^(?:---|\.\.\.)[ \t]*$")


def contents(data: bytes, path: str, header: Header | None) -> Contents:
    check_content(data, path)
    check_no_conflict(data, path)
    text = with_lf(decode(data, path))
    front = Document({})
    if opening := _OPENING.match(text):
        closing = _CLOSING.search(text, opening.end())
        if closing is None:
            raise CannotCheck("its front matter has no closing `---`", path, 1)
        front, text = _front_matter(text[: closing.start()], path), text[closing.end() :]
    return Contents(documents=[_MarkdownDocument(front, text.strip())])


def _front_matter(text: str, path: str) -> Document:
    if not re.search(r"(?m)^(?!---)\s*[^#\s]", text):
        return Document({})
    front = yaml_file.read_one(text.encode(), path)
    if not isinstance(front.value, dict):
        raise CannotCheck("its front matter must be a mapping of fields", path, front.line())
    if "body" in front.value:
        problem = "its front matter has `body`, which is the name of the text below it"
        raise CannotCheck(problem, path, front.line(["body"]))
    return front


class _MarkdownDocument(Document):
    def __init__(self, front: Document, body: str) -> None:
        super().__init__({**front.value, "body": body})
        self._front = front

    def line(self, trail: Trail = ()) -> int:
        return 1

    def as_typed(self, mapping: dict[str, Any], key: str) -> Any:
        return self._front.as_typed(self._front.value if mapping is self.value else mapping, key)
