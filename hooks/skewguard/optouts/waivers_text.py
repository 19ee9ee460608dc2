"""Edits `.skewguard/waivers.yaml` line by line, so that its comments stay."""

import re
from collections.abc import Sequence

from skewguard import formats
from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import relative
from skewguard.config import Config
from skewguard.formats import yaml_text
from skewguard.optouts.waivers import Waiver
from skewguard.optouts.waivers_file import KEYS, read

_EMPTY = "version: 1\nwaivers:\n"


def edited(
    data: bytes | None, config: Config, record: Sequence[Waiver], drop: Sequence[Waiver]
) -> bytes:
    """A waiver in `record` that has a line takes the place of the one on that line."""
    path = config.waivers_path
    data = data or _EMPTY.encode()
    old = read(data, config)
    text = formats.decode(data, path).replace("\r\n", "\n")
    lines = re.sub(r"(?m)^(waivers:)\s*\[\s*\]", r"\1", text).rstrip("\n").split("\n")
    header = next((n for n, line in enumerate(lines) if line.startswith("waivers:")), None)
    if header is None:
        header, lines = len(lines), [*lines, "waivers:"]
    end = next(
        (n for n in range(header + 1, len(lines)) if re.match(r"\w|\.\.\.", lines[n])), len(lines)
    )
    starts = [w.line - 1 - (lines[w.line - 2].strip() == "-") for w in old]
    indent = lines[starts[0]].partition("-")[0] if old else "  "

    renewed = {waiver.line: waiver for waiver in record if waiver.line}
    dropped = {waiver.line for waiver in drop}
    added = [waiver for waiver in record if not waiver.line]
    result = lines[: starts[0] if old else end]
    for waiver, start, stop in zip(old, starts, [*starts[1:], end], strict=False):
        if waiver.line not in dropped and waiver.line not in renewed:
            result += lines[start:stop]
            continue
        inside, after = _comments(lines[start:stop], waiver)
        result += (indent + comment for comment in inside)
        result += _lines(renewed[waiver.line], indent, config) if waiver.line in renewed else []
        result += after
    result += (line for waiver in added for line in _lines(waiver, indent, config))
    new = "\n".join([*result, *lines[end:], ""]).encode()

    wanted = [*(renewed.get(w.line, w) for w in old if w.line not in dropped), *added]
    try:
        is_right = [w[:-1] for w in read(new, config)] == [w[:-1] for w in wanted]
    except CannotCheck:
        is_right = False
    if not is_right:
        raise CannotCheck(
            "cannot be edited safely; write its waivers as a block list, one `-` each", path
        )
    return new.replace(b"\n", b"\r\n") if b"\r\n" in data else new


def _comments(lines: list[str], waiver: Waiver) -> tuple[list[str], list[str]]:
    """The comments among a waiver's lines, and the lines after its last field."""
    last = max(n for n, line in enumerate(lines) if line.strip()[:1] not in ("", "#"))
    values = f"{waiver.command} {waiver.reason}"
    return yaml_text.comments(lines[: last + 1], values), lines[last + 1 :]


def _lines(waiver: Waiver, indent: str, config: Config) -> list[str]:
    fields = waiver._replace(path=relative(waiver.path, config.folder))._asdict()
    lines = [
        f"{indent}  {key}: {fields[key] if key == 'expires' else yaml_text.scalar(fields[key])}"
        for key in KEYS["waiver"]
        if fields[key] is not None
    ]
    return [f"{indent}- {lines[0].lstrip()}", *lines[1:]]
