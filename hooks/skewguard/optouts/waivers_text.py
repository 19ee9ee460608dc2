"""Edits `.skewguard/waivers.yaml` line by line, so that its comments stay."""

from collections.abc import Sequence

from skewguard import formats
from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import relative
from skewguard.config import Config
from skewguard.formats import yaml_blocks, yaml_text
from skewguard.formats.spans import Member
from skewguard.optouts import waivers_file
from skewguard.optouts.waivers import AnyWaiver, Waiver

_EMPTY = b"version: 1\nwaivers:\n"
_LIST = ["waivers"]


def edited(
    data: bytes | None, config: Config, record: Sequence[AnyWaiver], drop: Sequence[AnyWaiver]
) -> bytes:
    """Records and drops waivers. One that has a line takes the place of the one on that line."""
    data = data or _EMPTY
    waivers = waivers_file.read(data, config)
    renewed: dict[int | None, AnyWaiver] = {waiver.line: waiver for waiver in record if waiver.line}

    text = formats.decode(data, config.waivers_path)
    for waiver in record:
        if not waiver.line:
            position = _position(waiver, waivers)
            text = _inserted(text, position, _lines([waiver], config))
            waivers.insert(position, waiver)
    edits, wanted, items = [], [], iter(_items(text))
    for waiver in waivers:
        item = next(items, None)  # what could not be added fails to read back
        successors = [] if waiver in drop else [renewed.get(waiver.line, waiver)]
        wanted += successors
        if item and (waiver in drop or waiver.line in renewed):
            # Comments among its fields move above them.
            values = " ".join(str(value) for value in waiver.terms.values() if value)
            comments = yaml_text.comments(text[item.start : item.end].splitlines(), values)
            edits.append((item, [*comments, *_lines(successors, config)]))
    new = yaml_blocks.replaced(text, edits).encode()
    _check_reads_back(new, wanted, config)
    return new


def _items(text: str) -> list[Member]:
    return [item for key in yaml_blocks.members_along(text, _LIST) for item in key.value.items()]


def _position(new: AnyWaiver, waivers: Sequence[AnyWaiver]) -> int:
    """Failures and runs are sorted by their ids, so that branches seldom write in one place."""
    for position, old in enumerate(waivers):
        if type(old) is type(new) is not Waiver and str(old[:3]) > str(new[:3]):
            return position
    return len(waivers)


def _inserted(text: str, position: int, lines: Sequence[str]) -> str:
    if later := _items(text)[position:]:
        return yaml_blocks.added_above(text, later[0], lines)
    return yaml_blocks.added(text, _LIST, lines, yaml_blocks.AFTER_COMMENTS)


def _lines(waivers: Sequence[AnyWaiver], config: Config) -> list[str]:
    lines = []
    for waiver in waivers:
        lead = "- "
        for key, value in waiver.terms.items():
            if value is not None:
                lines.append(f"{lead}{key}: {_written(key, value, config)}")
                lead = "  "
    return lines


def _written(key: str, value: str, config: Config) -> str:
    if key == "key":
        return yaml_text.flow(list(value))
    if key == "expires":
        return value
    return yaml_text.scalar(relative(value, config.folder) if key == "path" else value)


def _check_reads_back(data: bytes, wanted: Sequence[AnyWaiver], config: Config) -> None:
    try:
        written = [waiver.terms for waiver in waivers_file.read(data, config)]
    except CannotCheck:
        written = None
    if written != [waiver.terms for waiver in wanted]:
        problem = "cannot be edited safely; write its waivers as a block list, one `-` each"
        raise CannotCheck(problem, config.waivers_path)
