"""Other ways to write a character or a program's name. The prefilter and parsers must agree."""

import posixpath
import re
import sys

PRINTERS = {"echo", "printf", "print", "write-host", "write-output", "write-warning", "write-error"}
# These take a program's name without running it.
HANDLE_NAMES = {
    *PRINTERS,
    *(":", "[", "cat", "cd", "chmod", "cp", "git", "grep", "ls", "man", "mkdir", "mv", "rm"),
    *("shellcheck", "shfmt", "test", "touch", "type", "which", "scp", "rsync", "ruff", "mypy"),
}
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
