"""Other ways to write a character or a program's name. The prefilter and parsers must agree."""

import posixpath
import re
import sys
from collections.abc import Sequence

PRINTERS = {"echo", "printf", "print", "write-host", "write-output", "write-warning", "write-error"}
_LINTERS = {
    *("shellcheck", "shfmt", "bashate", "checkbashisms", "ruff", "mypy", "pyright", "flake8"),
    *("pylint", "black", "isort", "py_compile", "compileall", "eslint", "prettier"),
}
# These take a program's name without running it.
HANDLE_NAMES = {
    *PRINTERS,
    *(":", "[", "cat", "cd", "chmod", "cp", "git", "grep", "ls", "man", "mkdir", "mv", "rm"),
    *("test", "touch", "type", "which", "scp", "rsync"),
}
_CHECKS_SYNTAX = r"(?:(?:ba|da|k|z)?sh(?: -[a-z]+| --\w+)* -[a-z]*n[a-z]*|node (?:-c|--check)) "
_MOST_OPTIONS = 5
ESCAPE = (
    r"\\(?:x(?P<byte>[0-9a-fA-F]{1,2})|u(?P<short>[0-9a-fA-F]{4})|U(?P<long>[0-9a-fA-F]{8})"
    r"|(?P<octal>[0-7]{2,3}))"
)


def escaped_character(escape: re.Match[str]) -> str:
    """The character that a match of ESCAPE stands for."""
    if escape["octal"]:
        return chr(int(escape["octal"], 8))
    code = int(escape["byte"] or escape["short"] or escape["long"], 16)
    if code > sys.maxunicode:
        return "?"
    return chr(code)


def unescaped(text: str) -> str:
    return re.sub(ESCAPE, escaped_character, text)


def program_name(word: str) -> str:
    """`litmus` for ./bin/litmus, litmus.exe, litmus@1.2 and ghcr.io/org/litmus:latest."""
    name = posixpath.basename(word.replace("\\", "/"))
    return re.sub(r"(?:\.exe|\.py|\.__main__|\.cli|[@:=\[].*)\Z", "", name, flags=re.S)


def flag_words(flag: str) -> list[str]:
    """The words of its name, without any value that it is given."""
    name = re.split("[= ]", flag.strip())[0]
    return re.findall(r"[^\W_]+", name)


def before_any_linter(words: Sequence[str]) -> Sequence[str]:
    """What follows a linter or a check of syntax, behind any launcher, is read and not run."""
    for position, word in enumerate(words):
        name, previous = word.rpartition("/")[2], words[position - 1] if position else ""
        if previous.startswith("-") and previous not in ("-m", "-exec", "--"):
            continue  # an option's value
        if name in _LINTERS and (name == word or position == 0):
            return words[:position]
        options = words[position + 1 : position + _MOST_OPTIONS]
        if re.match(_CHECKS_SYNTAX, " ".join([name, *options])):
            return words[:position]
    return words
