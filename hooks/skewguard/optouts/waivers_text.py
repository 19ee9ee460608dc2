"""Edits `.skewguard/waivers.yaml` line by line, so that its comments stay."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from skewguard import formats
from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import relative
from skewguard.config import Config
from skewguard.formats import yaml_text
from skewguard.optouts import waivers_file
from skewguard.optouts.waivers import Waiver

_EMPTY = b"version: 1\nwaivers:\n"


class _Layout(NamedTuple):
    above: list[str]
    blocks: list[list[str]]  # the lines of each waiver, with the comments that follow it
    below: list[str]
    indent: str


def edited(
    data: bytes | None, config: Config, record: Sequence[Waiver], drop: Sequence[Waiver]
) -> bytes:
    """A waiver in `record` that has a line takes the place of the one on that line."""
    data = data or _EMPTY
    old = waivers_file.read(data, config)
    layout = _layout(formats.decode(data, config.waivers_path), old)
    renewed = {waiver.line: waiver for waiver in record}
    added = [waiver for waiver in record if not waiver.line]

    lines, wanted = list(layout.above), []
    for waiver, block in zip(old, layout.blocks, strict=True):
        successors = [] if waiver in drop else [renewed.get(waiver.line, waiver)]
        lines += _replaced(block, waiver, successors, layout.indent, config)
        wanted += successors
    lines += _lines(added, layout.indent, config)
    new = "\n".join([*lines, *layout.below, ""]).encode()
    _check_reads_back(new, [*wanted, *added], config)
    if b"\r\n" in data:
        return new.replace(b"\n", b"\r\n")
    return new


def _layout(text: str, waivers: Sequence[Waiver]) -> _Layout:
    text = re.sub(r"(?m)^(waivers:)\s*\[\s*\]", r"\1", text.replace("\r\n", "\n"))
    lines = text.rstrip("\n").split("\n")
    if not re.search(r"(?m)^waivers:", text):
        lines.append("waivers:")
    end = _end_of_list(lines)
    starts = [_start_of_item(lines, waiver) for waiver in waivers]
    if not starts:
        return _Layout(lines[:end], [], lines[end:], "  ")
    blocks = [lines[start:stop] for start, stop in zip(starts, [*starts[1:], end], strict=True)]
    return _Layout(lines[: starts[0]], blocks, lines[end:], lines[starts[0]].partition("-")[0])


def _end_of_list(lines: list[str]) -> int:
    heading = next(n for n, line in enumerate(lines) if line.startswith("waivers:"))
    for n in range(heading + 1, len(lines)):
        if re.match(r"\w|\.\.\.", lines[n]):
            return n
    return len(lines)


def _start_of_item(lines: list[str], waiver: Waiver) -> int:
    assert waiver.line
    first_field = waiver.line - 1
    if lines[first_field - 1].strip() == "-":
        return first_field - 1
    return first_field


def _replaced(
    block: list[str], old: Waiver, new: Sequence[Waiver], indent: str, config: Config
) -> list[str]:
    """The lines that stand for `block`. Comments among its fields move above them."""
    if new and new[0] is old:
        return block
    end = len(block)
    while end and block[end - 1].strip()[:1] in ("", "#"):
        end -= 1
    comments = yaml_text.comments(block[:end], f"{old.command} {old.reason}")
    return [*(indent + comment for comment in comments), *_lines(new, indent, config), *block[end:]]


def _lines(waivers: Sequence[Waiver], indent: str, config: Config) -> list[str]:
    lines = []
    for waiver in waivers:
        lead = "- "
        for key, value in waiver._replace(path=relative(waiver.path, config.folder)).terms.items():
            if value is not None:
                text = value if key == "expires" else yaml_text.scalar(value)
                lines.append(f"{indent}{lead}{key}: {text}")
                lead = "  "
    return lines


def _check_reads_back(data: bytes, wanted: Sequence[Waiver], config: Config) -> None:
    try:
        written = [waiver.terms for waiver in waivers_file.read(data, config)]
    except CannotCheck:
        written = None
    if written != [waiver.terms for waiver in wanted]:
        problem = "cannot be edited safely; write its waivers as a block list, one `-` each"
        raise CannotCheck(problem, config.waivers_path)
