"""Tells a harness which scenarios are wanted: in a file, and in place of `{ids}` in its command."""

import os
import re
import sys
from collections.abc import Sequence

from skewguard.base.errors import CannotCheck
from skewguard.base.wording import brief, count, shell_word

VARIABLE = "SKEWGUARD_IDS"
SUITE_VARIABLE, FOLDER_VARIABLE = "SKEWGUARD_SUITE", "SKEWGUARD_FOLDER"
PLACEHOLDER = "{ids}"

# Linux takes 128 KiB in one argument, and cmd.exe 8,191 characters in all.
_MOST_BYTES = 8000 if sys.platform == "win32" else 130_000
_INSTEAD = f"have the harness read the file that {VARIABLE} names, or call skewguard.scenarios()"


def as_lines(ids: Sequence[str], is_needed: bool) -> bytes | None:
    """None where they cannot be written, and a whole run can do without them."""
    for id_ in ids:
        if id_.splitlines() != [id_] or re.search("[\ud800-\udfff]", id_):
            if not is_needed:
                return None
            problem = f"the id {brief(id_)!r} cannot be written on one line"
            raise CannotCheck(f"{problem}; rename it, or set corpus.id_hash")
    return "".join(f"{id_}\n" for id_ in ids).encode()


def from_environment(suite: str) -> set[str] | None:
    path = os.environ.get(VARIABLE)
    if not path or os.environ.get(SUITE_VARIABLE, suite) != suite:
        return None
    with open(path, encoding="utf-8") as file:
        return set(file.read().splitlines())


def in_command(command: Sequence[str], ids: Sequence[str]) -> list[str]:
    holders = [word for word in command if PLACEHOLDER in word]
    if not holders:
        return list(command)
    in_script = any(re.search(r"\s", word) for word in holders)
    for id_ in ids:
        if problem := _cannot_travel(id_, in_script):
            raise CannotCheck(
                f"the id {brief(id_)!r} {problem}, so {PLACEHOLDER} cannot take it; {_INSTEAD}"
            )
    filled = [word.replace(PLACEHOLDER, ",".join(ids)) for word in command]
    if any(len(word.encode(errors="replace")) > _MOST_BYTES for word in filled):
        raise CannotCheck(
            f"{count(len(ids), 'id')} make too long a line for {PLACEHOLDER}; {_INSTEAD}"
        )
    return filled


def _cannot_travel(id_: str, in_script: bool) -> str | None:
    if "," in id_:
        return "has a comma"
    if id_.startswith("-"):
        return "would be read as an option"
    if not id_.isprintable() or id_ != id_.strip():
        return "has white space at an end, or a control character"
    if in_script and shell_word(id_) != id_:
        return "has a character that a shell would act on"
    return None
