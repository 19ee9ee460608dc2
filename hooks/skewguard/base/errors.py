"""The one error that means "could not check", and the limits that raise it."""

from collections.abc import Iterable

MAX_DEPTH = 200
MAX_FILE_BYTES = 2 * 1024**3


class CannotCheck(Exception):
    """Input is missing, unreadable or ambiguous. The message never holds scenario text."""

    def __init__(self, message: str, path: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.path = path
        self.line = line

    def __str__(self) -> str:
        return f"{place(self.path, self.line)}: {self.message}" if self.path else self.message


def place(path: str | None, line: int | None) -> str:
    if path and line:
        return f"{path}:{line}"
    return path or ""


def check_size(size: int, path: str) -> None:
    if size > MAX_FILE_BYTES:
        raise CannotCheck("is larger than the limit of 2 GiB for one file", path)


def too_deep(path: str, line: int | None = None) -> CannotCheck:
    return CannotCheck(f"is nested deeper than the limit of {MAX_DEPTH} levels", path, line)


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A "did you mean" clause to append to a message, or nothing."""
    import difflib

    by_folded = {name.casefold().strip(): name for name in known}
    nearest = difflib.get_close_matches(typed.casefold().strip(), by_folded, n=1)
    if not nearest:
        return ""
    return f" (did you mean {by_folded[nearest[0]]!r}?)"
