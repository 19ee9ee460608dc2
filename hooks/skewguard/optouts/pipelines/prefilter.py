"""Spares the parsers those files that no quoting, escape or expansion can turn into a finding."""

import posixpath
import re
from itertools import pairwise

from skewguard.config import Pipelines

ESCAPE = r"\\(?:x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|([0-7]{2,3}))"
# A flag that breaks off early, where a variable or a brace may finish it.
_UNFINISHED = rb"--(?:\$|n(?:o(?:-(?:f(?:ai?)?)?)?)?(?![a-z0-9-]))"
_FOLD = bytes.maketrans(b"_ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"-abcdefghijklmnopqrstuvwxyz")


def escaped_character(escape: re.Match[str]) -> str:
    code = int(escape[4], 8) if escape[4] else int(escape[1] or escape[2] or escape[3], 16)
    return chr(code) if code < 0x110000 else "?"


def program_name(word: str) -> str:
    """`litmus` for ./bin/litmus, litmus.exe, litmus@1.2 and ghcr.io/org/litmus:latest."""
    name = posixpath.basename(word.replace("\\", "/"))
    return re.sub(r"(?:\.exe|\.py|\.__main__|\.cli|[@:=\[].*)\Z", "", name, flags=re.S)


class Prefilter:
    def __init__(self, pipelines: Pipelines) -> None:
        needles = {"skew", "no-fail", "fail-on"}
        needles.update(program_name(command.split()[0]) for command in pipelines.scoring_commands)
        for flag in pipelines.flags:
            words = re.findall(r"[^\W_]+", re.split("[= ]", flag.strip())[0]) or [""]
            needles.update([words[0]] if len(words) == 1 else map("-".join, pairwise(words)))
            needles.add("".join(words))
        self._needles = [_squeeze(needle.encode(errors="replace")) for needle in needles]

    def passes(self, data: bytes) -> bool:
        if b"\\" in data:
            text = re.sub(r"\\\r?\n[ \t]*", "", data.decode("latin-1"))
            data += re.sub(ESCAPE, escaped_character, text).encode("latin-1", "replace")
        data = _squeeze(data)
        return any(map(data.__contains__, self._needles)) or bool(re.search(_UNFINISHED, data))


def _squeeze(data: bytes) -> bytes:
    return data.translate(_FOLD, b"\\'\"{},\0")
