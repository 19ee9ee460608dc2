"""Adds and replaces whole lines in YAML that people wrote, and keeps every other line.

Read the result back: an edit under an anchor reaches its aliases too, and a comment left by a
dropped item can become part of a block scalar above it.
"""

import re
from collections.abc import Iterable, Sequence

from skewguard.base.errors import CannotCheck
from skewguard.formats import decode, spans
from skewguard.formats.spans import Member

# Where in a block new lines go: first, or after its last value and the comments that match.
FIRST = None
AFTER_COMMENTS = re.compile(r"(?:\s*#.*\n)*")
AFTER_INDENTED_COMMENTS = re.compile(r"(?:[ \t\r]*(?:#.*)?\n)*[ \t]+#.*\n")

_NO_VALUE = re.compile(r"\[\s*\]|\{\s*\}|~|null|Null|NULL|")


def members_along(text: str, keys: Sequence[str]) -> list[Member]:
    """Follows `keys` from the top, and gives the member for each, as far as they exist."""
    found, node = [], spans.of_yaml(text)
    for key in keys:
        member = next((member for member in node.members() if member.key == key), None)
        if member is None:
            break
        found.append(member)
        node = member.value
    return found


def appended(data: bytes, path: str, key: str, lines: Sequence[str]) -> bytes:
    """Adds `lines` at the end of what a file's top-level `key` holds, or refuses."""
    text = decode(data, path)
    new = added(text, [key], lines, AFTER_INDENTED_COMMENTS)
    if new == text or not members_along(text, [key]):
        problem = f"has no line `{key}:` to add to; write {key} in YAML's block style"
        raise CannotCheck(problem, path)
    return new.encode()


def added(
    text: str, keys: Sequence[str], lines: Sequence[str], place: re.Pattern[str] | None
) -> str:
    """Adds `lines` to the mapping or list under `keys`, with any of those keys that is missing.

    The text comes back unchanged if what stands there is neither a block nor empty.
    """
    new = text + _line_end(text) if text and not text.endswith("\n") else text
    found = members_along(new, keys)
    *above, value = [spans.of_yaml(new), *(member.value for member in found)]
    if not all(node.is_block for node in above):
        return text
    if value.is_block:
        indent = _indent(new, (value.members() or value.items())[0])
    elif _NO_VALUE.fullmatch(new, value.start, value.end):
        indent = _deeper(_indent(new, found[-1])) if found else ""
        new = new[: value.start].rstrip(" ") + new[value.end :]
        found = members_along(new, keys)
    else:
        return text
    offset, block = _offset(new, found[-1], place) if found else len(new), ""
    for key in keys[len(found) :]:
        block += _joined([f"{key}:"], indent, text)
        indent = _deeper(indent)
    return new[:offset] + block + _joined(lines, indent, text) + new[offset:]


def added_above(text: str, member: Member, lines: Sequence[str]) -> str:
    """Adds `lines` above a member or an item, and above the comments that introduce it."""
    offset = _line_start(text, member.start)
    while offset and text[_line_start(text, offset - 1) : offset].lstrip().startswith("#"):
        offset = _line_start(text, offset - 1)
    return text[:offset] + _joined(lines, _indent(text, member), text) + text[offset:]


def replaced(text: str, edits: Iterable[tuple[Member, Sequence[str]]]) -> str:
    """Puts lines in place of those of each member or item. `edits` are in the text's order."""
    new, offset = "", 0
    for member, lines in edits:
        new += text[offset : _line_start(text, member.start)]
        new += _joined(lines, _indent(text, member), text)
        offset = _next_line(text, member.end)
    return new + text[offset:]


def dropped(text: str, keys: Sequence[str]) -> str:
    """Drops the member under `keys` from a block, and the keys above it that held nothing else."""
    found = members_along(text, keys)
    if len(found) < len(keys) or not all(holder.value.is_block for holder in found[:-1]):
        return text
    gone = [found.pop()]
    while found and len(found[-1].value.members()) == 1:
        holder = found.pop()
        gone.insert(0, holder._replace(end=holder.key_end))  # the comments under it stay
    return replaced(text, [(member, []) for member in gone])


def _offset(text: str, holder: Member, place: re.Pattern[str] | None) -> int:
    if place is None:
        return _next_line(text, holder.key_end)
    offset = _next_line(text, holder.end)
    comments = place.match(text, offset)
    return comments.end() if comments else offset


def _joined(lines: Sequence[str], indent: str, like: str) -> str:
    line_end = _line_end(like)
    return "".join(indent + line + line_end for line in lines)


def _line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def _next_line(text: str, offset: int) -> int:
    return text.find("\n", offset) + 1 or len(text)


def _indent(text: str, member: Member) -> str:
    return " " * text.count(" ", _line_start(text, member.start), member.start)


def _deeper(indent: str) -> str:
    """The indent under a key. That of a second-level key shows how far this file steps in."""
    return indent * 2 or "  "
