"""Writes a manifest: one entry a line, sorted, so that changes to different entries merge."""

import json
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from skewguard import formats
from skewguard.base.errors import CannotCheck
from skewguard.base.hashing import canon
from skewguard.formats import Document, yaml_text
from skewguard.lockstep.manifest import Manifest

_ONE_A_LINE = ("expectations", "files")


def render(manifest: Manifest, previous: bytes = b"") -> bytes:
    """Keeps the line ends of `previous`, and in YAML its comments too."""
    if formats.format_of(manifest.path) == "yaml":
        text = _yaml(manifest, previous)
    else:
        text = _json(manifest.fields)
    if b"\r\n" in previous:
        text = text.replace("\n", "\r\n")
    return text.encode(errors="backslashreplace")  # a lone surrogate becomes its JSON escape


def _json(fields: dict[str, Any]) -> str:
    encode = json.JSONEncoder(ensure_ascii=False).encode

    def field(key: str, value: Any) -> str:
        if key not in _ONE_A_LINE or not value:
            return json.dumps(value, ensure_ascii=False, indent=2).replace("\n", "\n  ")
        items = ",\n".join(f"    {encode(name)}: {encode(value[name])}" for name in sorted(value))
        return f"{{\n{items}\n  }}"

    body = ",\n".join(f"  {encode(key)}: {field(key, value)}" for key, value in fields.items())
    return f"{{\n{body}\n}}\n"


def _yaml(manifest: Manifest, previous: bytes) -> str:
    """Reuses old lines as far as the result still reads back as it should."""
    with suppress(CannotCheck):
        old = formats.read_document(previous, manifest.path)
        lines = formats.decode(previous, manifest.path).replace("\r\n", "\n").split("\n")
        for reuse in (True, False):
            text = _OldYaml(old, lines, reuse).rewritten(manifest.fields)
            with suppress(CannotCheck):
                written = formats.read_document(text.encode(), manifest.path).value
                if canon(written) == canon(manifest.fields):
                    return text
    return _OldYaml(Document({}), [], reuse=False).rewritten(manifest.fields)


class _Span(NamedTuple):
    """The lines of one key, counted from 0."""

    start: int = 0  # of the comments above it
    own: int = 0
    end: int = 0  # where the next key's comments start


class _OldYaml:
    def __init__(self, document: Document, lines: list[str], reuse: bool) -> None:
        self._document = document
        self._lines = lines
        self._reuse = reuse

    def rewritten(self, fields: dict[str, Any]) -> str:
        old = self._document.value
        spans = self._spans((), old, 0, len(self._lines))
        lines = []
        for key, value in fields.items():
            if key in _ONE_A_LINE and value:
                lines += self._one_a_line(key, value, spans.get(key, _Span()))
            else:
                lines += self._item(key, value, old, spans, "")
        return "\n".join(lines).rstrip("\n") + "\n"

    def _one_a_line(self, key: str, items: dict[str, Any], span: _Span) -> list[str]:
        old = self._document.value.get(key) or {}
        spans = self._spans((key,), old, span.own + 1, span.end)
        indent, heading_end = "  ", span.end
        if spans:
            first = self._lines[next(iter(spans.values())).own]
            indent, heading_end = first[: -len(first.lstrip())] or indent, span.own + 1
        lines = [*yaml_text.comments(self._lines[span.start : heading_end], ""), f"{key}:"]
        for name in sorted(items):
            lines += self._item(name, items[name], old, spans, indent)
        return lines

    def _spans(
        self, trail: tuple[str, ...], mapping: dict[str, Any], start: int, end: int
    ) -> dict[str, _Span]:
        own = [(self._document.line((*trail, key)) or 0) - 1 for key in mapping]
        if not own or own[0] < start or any(a >= b for a, b in pairwise([*own, end])):
            return {}  # flow style, or merged in from elsewhere
        starts = [start, *map(self._start_of_comments, own[1:])]
        return dict(zip(mapping, map(_Span, starts, own, [*starts[1:], end]), strict=True))

    def _start_of_comments(self, line: int) -> int:
        while self._lines[line - 1].lstrip()[:1] in ("", "#"):
            line -= 1
        return line

    def _item(
        self, key: str, value: Any, old: dict[str, Any], spans: dict[str, _Span], indent: str
    ) -> list[str]:
        span = spans.get(key, _Span())
        lines = self._lines[span.start : span.end]
        if self._reuse and key in spans and canon(old[key]) == canon(value):
            if span.end == len(self._lines) and not lines[-1]:
                lines.pop()
            return lines
        comments = yaml_text.comments(lines, f"{key} {old.get(key)}")
        return [indent + line for line in (*comments, yaml_text.flow({key: value})[1:-1])]
