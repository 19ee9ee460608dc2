"""Adds lines to a YAML file that people wrote, and keeps every line that it has."""

import re
from collections.abc import Sequence

from skewguard.base.errors import CannotCheck
from skewguard.formats import decode

_CONTENT = r"\s*[^#\s]"
_NEXT_KEY = r"[^-#\s]|---"


def appended(data: bytes, path: str, key: str, block: Sequence[str]) -> bytes:
    """`block` goes at the end of what the top-level `key` holds, as far in as the rest."""
    text = decode(data, path)
    ending = "\r\n" if "\r\n" in text else "\n"
    lines = text.rstrip("\r\n").split(ending)
    start = _line_of(key, lines, path, block)
    lines[start] = re.sub(r"\s*(\[\]|\{\})", "", lines[start], count=1)
    after = range(start + 1, len(lines))
    end = next((number for number in after if re.match(_NEXT_KEY, lines[number])), len(lines))
    while lines[end - 1].startswith("#") or not lines[end - 1].strip():
        end -= 1
    first = next((line for line in lines[start + 1 : end] if re.match(_CONTENT, line)), "  -")
    indent = first.removesuffix(first.lstrip())
    lines[end:end] = [indent + line for line in block]
    return "".join(line + ending for line in lines).encode()


def _line_of(key: str, lines: Sequence[str], path: str, block: Sequence[str]) -> int:
    for number, line in enumerate(lines):
        if re.fullmatch(rf"{key}:\s*(\[\]|\{{\}})?\s*(#.*)?", line):
            return number
    raise CannotCheck(f"has no line `{key}:` to add to; write {key} in YAML's block style", path)
