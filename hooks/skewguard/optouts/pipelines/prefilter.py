"""Spares the parsers those files that no quoting, escape or expansion can turn into a finding."""

import re
from itertools import pairwise

from skewguard.config import Pipelines
from skewguard.optouts.pipelines.spelling import flag_words, program_name, unescaped

# A flag that breaks off early, where a variable or a brace may finish it.
_UNFINISHED = rb"--(?:\$|n(?:o(?:-(?:f(?:ai?)?)?)?)?(?![a-z0-9-]))"
_FOLD = bytes.maketrans(b"_ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"-abcdefghijklmnopqrstuvwxyz")


class Prefilter:
    def __init__(self, settings: Pipelines) -> None:
        needles = {"skewguard", "on-skew", "onskew", "no-fail", "fail-on"}
        for command in (*settings.scoring_commands, *settings.consumers):
            needles.add(program_name(command.split()[0]))
        for flag in settings.flags:
            needles.update(_needles_for(flag))
        self._needles = [_squeezed(needle.encode(errors="replace")) for needle in needles]

    def passes(self, data: bytes) -> bool:
        if b"\\" in data:
            unbroken = re.sub(r"\\\r?\n[ \t]*", "", data.decode("latin-1"))
            data += unescaped(unbroken).encode("latin-1", "replace")
        data = _squeezed(data)
        return any(map(data.__contains__, self._needles)) or bool(re.search(_UNFINISHED, data))


def _needles_for(flag: str) -> list[str]:
    """Each two words of its name in a row, and all of them run together."""
    words = flag_words(flag)
    return [*map("-".join, pairwise(words)), "".join(words)]


def _squeezed(data: bytes) -> bytes:
    return data.translate(_FOLD, b"\\'\"{},\0")
