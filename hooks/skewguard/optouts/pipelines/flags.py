"""Knows the flags that opt out, and the one that declares the strict mode, in any spelling."""

import re
from collections.abc import Sequence

from skewguard.config import Pipelines
from skewguard.optouts.pipelines.text import Word

_OPT_OUT = "--no-fail-on-skew"
_STRICT = "--fail-on-skew"
_FALSE = r"(?:false|0|no|off|f|n)"
_TRUE = r"(?:true|1|yes|on)"
_END = r"(?![\w-])"


class Flags:
    def __init__(self, settings: Pipelines) -> None:
        self._opt_outs = [_OPT_OUT, *(flag.strip() for flag in settings.flags)]
        strict = _spellings(_STRICT)
        turned_on = [rf"{_spellings(flag)}(?!={_FALSE}{_END})" for flag in self._opt_outs]
        strict_turned_off = rf"{strict}[= ]{_FALSE}(?!\S)"
        self._opt_out = re.compile("|".join([*turned_on, strict_turned_off]), re.I)
        self._strict = re.compile(rf"{strict}(?:={_TRUE}{_END}|(?!=))", re.I)

    def opt_out_line(self, words: Sequence[Word], scoring_arguments: Sequence[Word]) -> int | None:
        """The full flag counts among any words, and an abbreviation among a scorer's arguments."""
        if match := self._opt_out.search(" ".join(word.text for word in words)):
            return _line_at(words, match.start())
        for word in scoring_arguments:
            if self._is_abbreviation(word.text):
                return word.line
        return None

    def declares_mode(self, arguments: Sequence[Word]) -> bool:
        return any(self._strict.search(word.text) for word in arguments)

    def _is_abbreviation(self, argument: str) -> bool:
        typed = re.sub(f"={_TRUE}$", "", argument.lower().replace("_", "-"))
        if typed == "--" or not typed.startswith("--"):
            return False
        return any(flag.startswith(typed) for flag in self._opt_outs)


def _spellings(flag: str) -> str:
    """A regex for a flag with `-`, `_` or nothing between its words."""
    name = flag.lstrip("-")
    dashes = flag.removesuffix(name)
    words = (re.sub(r"\\ |=", "[ =]", re.escape(word)) for word in re.split("[-_]", name))
    return rf"(?<![a-z0-9]){dashes}{'[-_]?'.join(words)}{_END}"


def _line_at(words: Sequence[Word], offset: int) -> int | None:
    """`offset` is into the words joined by spaces."""
    for word in words:
        if offset <= len(word.text):
            return word.line + word.text.count("\n", 0, offset)
        offset -= len(word.text) + 1
    return None
