"""Writes a manifest: one entry a line, sorted, so that changes to different entries merge."""

import json
from contextlib import suppress
from itertools import pairwise
from typing import Any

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


class _OldYaml:
    def __init__(self, document: Document, lines: list[str], reuse: bool) -> None:
        self._document = document
        self._lines = lines
        self._reuse = reuse

    def rewritten(self, fields: dict[str, Any]) -> str:
        old = self._document.value
        spans = self._spans((), old, 0, len(self._lines))

        def field(key: str) -> list[str]:
            if key not in _ONE_A_LINE or not fields[key]:
                return self._item(key, fields[key], old, spans, "")
            start, own, end = spans.get(key, (0, 0, 0))
            old_items = old.get(key) or {}
            inner = self._spans((key,), old_items, own + 1, end)
            first = next((self._lines[line] for _, line, _ in inner.values()), "  .")
            indent = first[: -len(first.lstrip())] or "  "
            items = (
                self._item(n, fields[key][n], old_items, inner, indent) for n in sorted(fields[key])
            )
            comments = yaml_text.comments(self._lines[start : own + 1 if inner else end], "")
            return [*comments, f"{key}:", *(line for item in items for line in item)]

        lines = [line for key in fields for line in field(key)]
        return "\n".join(lines).rstrip("\n") + "\n"

    def _spans(
        self, trail: tuple[str, ...], mapping: dict[str, Any], start: int, end: int
    ) -> dict[str, tuple[int, int, int]]:
        """For each key: where its comments start, its own line, and where the next key's start."""
        own = [(self._document.line((*trail, key)) or 0) - 1 for key in mapping]
        if not own or own[0] < start or any(a >= b for a, b in pairwise([*own, end])):
            return {}  # flow style, or merged in from elsewhere
        starts = [start]
        for line in own[1:]:
            while self._lines[line - 1].lstrip()[:1] in ("", "#"):
                line -= 1
            starts.append(line)
        return dict(zip(mapping, zip(starts, own, [*starts[1:], end], strict=True), strict=True))

    def _item(
        self,
        key: str,
        value: Any,
        old: dict[str, Any],
        spans: dict[str, tuple[int, int, int]],
        indent: str,
    ) -> list[str]:
        start, _, end = spans.get(key, (0, 0, 0))
        if self._reuse and key in spans and canon(old[key]) == canon(value):
            lines = self._lines[start:end]
            return lines[:-1] if end == len(self._lines) and not lines[-1] else lines
        comments = yaml_text.comments(self._lines[start:end], f"{key} {old.get(key)}")
        return [indent + line for line in (*comments, yaml_text.flow({key: value})[1:-1])]
