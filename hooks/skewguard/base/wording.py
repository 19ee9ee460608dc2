"""Pieces of messages. Text from a repo stays text in each of them."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

LISTED = 5  # rows of a long list that are shown

# CI runners obey these anywhere in a log line.
_RUNNER_COMMAND = r"#(?=#(?:vso|teamcity)?\[)"


def printable(text: str) -> str:
    """One line that neither a terminal nor a CI runner will act on."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    if "##" in text:
        text = re.sub(_RUNNER_COMMAND, r"\\x23", text)
    return text.replace("::", "\\x3a:", 1) if text.lstrip().startswith("::") else text


def json_text(value: Any) -> str:
    """JSON that a CI runner will not act on."""
    import json

    return re.sub(_RUNNER_COMMAND, r"\\u0023", json.dumps(value))


def shell_word(word: str) -> str:
    if re.fullmatch(r"[\w@%+:,./-][\w@%+=:,./-]*", word):
        return word
    if word.isprintable():
        return "'" + re.sub(_RUNNER_COMMAND, "#''", word.replace("'", "'\"'\"'")) + "'"
    raw = word.encode(errors="surrogateescape" if _is_path_like(word) else "surrogatepass")
    escaped = (chr(byte) if bytes([byte]).isalnum() else f"\\x{byte:02x}" for byte in raw)
    return f"$'{''.join(escaped)}'"


def _is_path_like(word: str) -> bool:
    """Whether its only lone surrogates are those that stand for undecodable bytes."""
    return not re.search("[\ud800-\udc7f\udd00-\udfff]", word)


class Fixes(NamedTuple):
    """Writes commands that are ready to paste, with the options that this repo needs."""

    options: tuple[str, ...] = ()

    def command(self, verb: str, operands: Sequence[str] = (), *options: str) -> str:
        if any(operand.startswith("-") for operand in operands):
            words = [*self.options, *options, "--", *operands]
        else:
            words = [*self.options, *operands, *options]
        return " ".join(["skewguard", verb, *map(shell_word, words)])


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str]) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - LISTED:,} more" if len(names) > LISTED else ""
    return ", ".join(names[:LISTED]) + more


def brief(value: Any) -> str:
    """A value if it is a mere label. Anything longer may be scenario text."""
    text = value if isinstance(value, str) else json_text(value)
    return text if len(text) <= 32 and text.count(" ") < 3 else f"({len(text):,} characters)"


def short_hash(declared: str) -> str:
    return re.sub(r"([0-9a-fA-F]{12})[0-9a-fA-F]{20,}", r"\1", declared)[:60]
