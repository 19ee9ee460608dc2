"""Edits `.skewguard/waivers.yaml` line by line, so that its comments stay."""

from collections.abc import Sequence

from skewguard import formats
from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import relative
from skewguard.config import Config
from skewguard.formats import yaml_blocks, yaml_text
from skewguard.optouts import waivers_file
from skewguard.optouts.waivers import Waiver

_EMPTY = b"version: 1\nwaivers:\n"
_LIST = ["waivers"]


def edited(
    data: bytes | None, config: Config, record: Sequence[Waiver], drop: Sequence[Waiver]
) -> bytes:
    """Records and drops waivers. One that has a line takes the place of the one on that line."""
    data = data or _EMPTY
    old = waivers_file.read(data, config)
    renewed = {waiver.line: waiver for waiver in record}
    added = [waiver for waiver in record if not waiver.line]

    text = formats.decode(data, config.waivers_path)
    text = yaml_blocks.added(text, _LIST, _lines(added, config), yaml_blocks.AFTER_COMMENTS)
    items = [item for key in yaml_blocks.members_along(text, _LIST) for item in key.value.items()]
    edits, wanted = [], []
    for waiver, item in zip(old, items, strict=False):
        successors = [] if waiver in drop else [renewed.get(waiver.line, waiver)]
        wanted += successors
        if waiver in drop or waiver.line in renewed:
            # Comments among its fields move above them.
            values = " ".join(filter(None, waiver.terms.values()))
            comments = yaml_text.comments(text[item.start : item.end].splitlines(), values)
            edits.append((item, [*comments, *_lines(successors, config)]))
    new = yaml_blocks.replaced(text, edits).encode()
    _check_reads_back(new, [*wanted, *added], config)
    return new


def _lines(waivers: Sequence[Waiver], config: Config) -> list[str]:
    lines = []
    for waiver in waivers:
        lead = "- "
        for key, value in waiver.terms.items():
            if value is not None:
                value = relative(value, config.folder) if key == "path" else value
                text = value if key == "expires" else yaml_text.scalar(value)
                lines.append(f"{lead}{key}: {text}")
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
