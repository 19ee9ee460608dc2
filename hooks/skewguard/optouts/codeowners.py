"""CODEOWNERS, by GitHub's rules and by GitLab's."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from skewguard.base.patterns import glob_regex
from skewguard.repo.snapshot import Snapshot

_GITHUB_FILES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
_GITLAB_FILES = ("CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
FILES = {*_GITHUB_FILES, *_GITLAB_FILES}
_GITHUB_MAX_BYTES = 3_000_000

_EMAIL = r"[^@\s]+@[^@\s]+\.[^@\s]+"
_GITHUB_OWNER = rf"@[\w-]+(?:/[\w.-]+)?|{_EMAIL}"
_GITLAB_OWNER = rf"@@(?i:developer|maintainer|owner)s?|@[\w.-]+(?:/[\w.-]+)*|{_EMAIL}"
_SECTION = r"(?P<optional>\^?)\[(?P<name>[^\]]+)\](?:\[[\s\d]*\])?(?P<owners>.*)"

Owners = tuple[str, ...]


class CodeOwners:
    def __init__(self, snapshot: Snapshot) -> None:
        on_gitlab = _is_gitlab(snapshot)
        places = _GITLAB_FILES if on_gitlab else _GITHUB_FILES
        found = _first_of(places, snapshot)
        self.exists = found is not None
        self.path = found or places[0]
        data = snapshot.read(found) if found else b""
        if not on_gitlab and len(data) >= _GITHUB_MAX_BYTES:
            data = b""  # GitHub ignores it
        read = gitlab if on_gitlab else github
        self._listed = read(data.decode("utf-8-sig", "replace"))

    def of(self, path: str) -> Owners:
        """Both forges show a deleted account as @ghost, which can approve nothing."""
        return tuple(owner for owner in self._listed(path) if owner.lower() != "@ghost")


def _first_of(places: tuple[str, ...], snapshot: Snapshot) -> str | None:
    return next((path for path in places if path in snapshot.listing.files), None)


def _is_gitlab(snapshot: Snapshot) -> bool:
    """Told from the snapshot alone, so that every clone and the server agree."""
    files = snapshot.listing.files
    if ".github/CODEOWNERS" in files:
        return False
    if ".gitlab/CODEOWNERS" in files or ".gitlab-ci.yml" in files:
        return True
    shared = _first_of(_GITLAB_FILES, snapshot)
    if shared is None:
        return False
    return bool(re.search(rb"(?m)^\s*\^?\[[^\]\n]+\](\[\d+\])?(\s|$)", snapshot.read(shared)))


class _Line(NamedTuple):
    regex: str
    owners: Owners
    excludes: bool = False

    def matches(self, path: str) -> bool:
        return bool(_compiled(self.regex).fullmatch(path))


@cache  # that of `re` holds too few for a large file
def _compiled(regex: str) -> re.Pattern[str]:
    try:
        return re.compile(regex, re.DOTALL)
    except re.error:  # a range such as [z-a]
        return re.compile("(?!)")


def _split(line: str) -> tuple[str, list[str]]:
    """The pattern, and the words after it."""
    pattern, *words = re.split(r"(?<!\\)\s+", line)
    return pattern.replace("\\ ", " "), words


def github(text: str) -> Callable[[str], Owners]:
    lines = list(filter(None, map(_github_line, text.split("\n"))))

    def owners_of(path: str) -> Owners:
        return next((line.owners for line in reversed(lines) if line.matches(path)), ())

    return owners_of


def _github_line(text: str) -> _Line | None:
    """None for a line that GitHub skips."""
    pattern, owners = _split(re.sub(r"(?:^|\s)#.*", "", text).strip())
    if not pattern or re.search(r"^!|^\\#|\[.*\]|\*\*\*", pattern):
        return None
    if not all(re.fullmatch(_GITHUB_OWNER, owner) for owner in owners):
        return None
    glob = pattern.strip("/")
    if "/" not in pattern[:-1]:
        glob = f"**/{glob}"
    if pattern.endswith("/"):
        beneath = "/.+"
    elif pattern.endswith("/*"):
        beneath = ""  # unlike gitignore, `docs/*` stops at the folder's own files
    else:
        beneath = "(?:/.+)?"
    return _Line(glob_regex(glob) + beneath, tuple(owners))


def gitlab(text: str) -> Callable[[str], Owners]:
    sections = _required_sections(text)

    def owners_of(path: str) -> Owners:
        found: list[str] = []
        for lines in sections:
            matching = [line for line in lines if line.matches(path)]
            if matching and not any(line.excludes for line in matching):
                found += matching[-1].owners
        return tuple(dict.fromkeys(found))

    return owners_of


def _required_sections(text: str) -> list[list[_Line]]:
    """An optional section forces no review."""
    sections: dict[str, list[_Line]] = {"": []}
    required, name, defaults = {""}, "", Owners()
    for line in map(str.strip, text.split("\n")):
        if heading := re.match(_SECTION, line):
            name, defaults = heading["name"].lower(), _gitlab_owners(heading["owners"].split())
            sections.setdefault(name, [])
            if not heading["optional"]:
                required.add(name)
        elif line and not line.startswith(("#", "[", "^[")):
            sections[name].append(_gitlab_line(line, defaults))
    return [lines for name, lines in sections.items() if name in required]


def _gitlab_line(text: str, defaults: Owners) -> _Line:
    pattern, words = _split(text.removeprefix("!"))
    pattern = re.sub(r"^\\#", "#", pattern)
    glob = pattern[1:] if pattern.startswith("/") else f"**/{pattern}"
    glob = re.sub(r"\*\*$", "*", glob)  # to Ruby's fnmatch, a closing `**` is one `*`
    if pattern.endswith("/"):
        glob += "**/*"
    owners = _gitlab_owners(words) if words else defaults
    return _Line(glob_regex(glob), owners, excludes=text.startswith("!"))


def _gitlab_owners(words: list[str]) -> Owners:
    return tuple(word for word in words if re.fullmatch(_GITLAB_OWNER, word))
