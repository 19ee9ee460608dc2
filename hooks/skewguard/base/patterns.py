"""Folders, files and globs, matched against paths from the git root."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property

_WILDCARD = re.compile(r"[*?\[]")


def glob_regex(glob: str) -> str:
    """A regex for a glob in which `*` stays within one folder and `**` spans any number."""

    def translate(match: re.Match[str]) -> str:
        token = match[0]
        if token.startswith("**") and token.endswith("/"):
            return "(?:[^/]+/)*"
        if match["tail"]:
            return ".+"
        if token.startswith("*"):
            return "[^/]*"
        if match["members"]:
            members = re.sub(r"[^\w-]|(?<=-)-", r"\\\g<0>", match["members"])
            return f"[{'^/' if match['negated'] else ''}{members}]"
        return "[^/]" if token == "?" else re.escape(token)

    tokens = (
        r"(?<![^/])(?:\*\*/)+|(?P<tail>(?<![^/])\*\*\Z)|\*+"
        r"|\[(?P<negated>[!^]?)(?P<members>[^\]/]+)\]|."
    )
    return re.sub(tokens, translate, glob, flags=re.DOTALL)


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies beneath it. The git root is ""."""
    return not folder or path == folder or path.startswith(folder + "/")


def join(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def relative(path: str, folder: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{folder}") if folder else path


def is_outside(path: str) -> bool:
    return path.startswith("/") or is_within(path, "..")


class Pattern:
    """Matches what it names, and all that lies beneath a folder that it names."""

    def __init__(self, text: str, folder: str = "", *, literal: bool = False) -> None:
        self.text = text
        self.path = join(folder, text)
        wildcard = None if literal else _WILDCARD.search(text)
        cut = text.rfind("/", 0, wildcard.start()) + 1 if wildcard else len(text)
        self.root = join(folder, text[:cut])  # the part before any wildcard
        self.glob = text[cut:].rstrip("/")

    @cached_property
    def regex(self) -> re.Pattern[str]:
        # A name may really hold brackets, so the glob also matches as typed.
        prefix = re.escape(self.root + "/") if self.root else ""
        named = f"{prefix}(?:{glob_regex(self.glob)}|{re.escape(self.glob)})"
        return re.compile(f"{named}(?P<beneath>/.*)??", re.DOTALL)

    def matches(self, path: str) -> bool:
        return bool(self.regex.fullmatch(path)) if self.glob else is_within(path, self.root)

    def among(self, paths: Sequence[str], exclude: Sequence["Pattern"] = ()) -> list[str]:
        """Those of the sorted `paths` that it matches."""
        if self.root:
            itself = bisect_left(paths, self.root)
            # "0" is the character after "/".
            beneath = paths[
                bisect_left(paths, self.root + "/") : bisect_left(paths, self.root + "0")
            ]
            paths = [self.root] if self.root in paths[itself : itself + 1] else beneath
        found = list(filter(self.regex.fullmatch, paths) if self.glob else paths)
        for unwanted in exclude:
            if dropped := set(unwanted.among(found)):
                found = [path for path in found if path not in dropped]
        return found

    def names(self, path: str) -> bool:
        """Whether it matches the path itself, not just a folder above it."""
        if not self.glob:
            return path == self.root
        match = self.regex.fullmatch(path)
        return match is not None and match["beneath"] is None

    def may_reach(self, link: str) -> bool:
        """Whether it could match `link`, or something beneath it were it a folder."""
        if is_within(self.root, link):
            return True
        if not is_within(link, self.root):
            return False
        globs = self.glob.split("/") if self.glob else []
        for name, glob in zip(relative(link, self.root).split("/"), globs, strict=False):
            if glob == "**":
                break
            if name != glob and not re.fullmatch(glob_regex(glob), name):
                return False
        return True


def any_match(patterns: Iterable[Pattern], path: str) -> bool:
    return any(pattern.matches(path) for pattern in patterns)


def exactly(path: str) -> Pattern:
    return Pattern(path, literal=True)


def folders_upward(folder: str) -> list[str]:
    """The folder, and each one above it up to the git root."""
    return [folder, *folders_upward(posixpath.dirname(folder))] if folder else [""]
