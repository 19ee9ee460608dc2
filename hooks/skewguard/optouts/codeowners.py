"""CODEOWNERS, by GitHub's rules and by GitLab's."""

import re
from collections.abc import Callable

from skewguard.base.patterns import glob_regex
from skewguard.repo.snapshot import Snapshot

_GITHUB_FILES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
_GITLAB_FILES = ("CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
FILES = {*_GITHUB_FILES, *_GITLAB_FILES}
_GITHUB_MAX_BYTES = 3_000_000

_EMAIL = r"[^@\s]+@[^@\s]+\.[^@\s]+"
_GITHUB_OWNER = rf"@[\w-]+(?:/[\w.-]+)?|{_EMAIL}"
_GITLAB_OWNER = rf"@@(?i:developer|maintainer|owner)s?|@[\w.-]+(?:/[\w.-]+)*|{_EMAIL}"
_SECTION = r"(\^?)\[([^\]]+)\](?:\[[\s\d]*\])?(.*)"

Owners = tuple[str, ...]


class CodeOwners:
    def __init__(self, snapshot: Snapshot) -> None:
        files = snapshot.listing.files
        on_gitlab = _is_gitlab(snapshot)
        found = [path for path in (_GITLAB_FILES if on_gitlab else _GITHUB_FILES) if path in files]
        self.exists = bool(found)
        self.path = found[0] if found else "CODEOWNERS" if on_gitlab else _GITHUB_FILES[0]
        data = snapshot.read(self.path) if found else b""
        too_large = not on_gitlab and len(data) >= _GITHUB_MAX_BYTES
        text = "" if too_large else data.decode("utf-8-sig", "replace")
        self.of: Callable[[str], Owners] = gitlab(text) if on_gitlab else github(text)


def _is_gitlab(snapshot: Snapshot) -> bool:
    """Told from the snapshot alone, so that every clone and the server agree."""
    files = snapshot.listing.files
    if ".github/CODEOWNERS" in files:
        return False
    if ".gitlab/CODEOWNERS" in files or ".gitlab-ci.yml" in files:
        return True
    shared = next((path for path in _GITLAB_FILES if path in files), None)
    return bool(
        shared and re.search(rb"(?m)^\s*\^?\[[^\]\n]+\](\[\d+\])?(\s|$)", snapshot.read(shared))
    )


def _split(line: str) -> tuple[str, list[str]]:
    pattern, *words = re.split(r"(?<!\\)\s+", line)
    return pattern.replace("\\ ", " "), words


def _matches(regex: str, path: str) -> bool:
    try:
        return bool(re.fullmatch(regex, path, re.DOTALL))
    except re.error:  # a range such as [z-a]
        return False


def github(text: str) -> Callable[[str], Owners]:
    rules: list[tuple[str, Owners]] = []
    for line in text.split("\n"):
        pattern, owners = _split(re.sub(r"(?:^|\s)#.*", "", line).strip())
        is_supported = pattern and not re.search(r"^!|^\\#|\[.*\]|\*\*\*", pattern)
        if is_supported and all(re.fullmatch(_GITHUB_OWNER, owner) for owner in owners):
            anchor = "" if "/" in pattern[:-1] else "**/"
            # Unlike gitignore, `docs/*` stops at the folder's own files.
            beneath = (
                "/.+" if pattern.endswith("/") else "" if pattern.endswith("/*") else "(?:/.+)?"
            )
            rules.append((glob_regex(anchor + pattern.strip("/")) + beneath, tuple(owners)))
    return lambda path: next(
        (owners for regex, owners in reversed(rules) if _matches(regex, path)), ()
    )


def gitlab(text: str) -> Callable[[str], Owners]:
    """The owners whose approval is required: an optional section forces no review."""
    sections: dict[str, list[tuple[str, Owners | None]]] = {"": []}  # None excludes
    required, name, defaults = {""}, "", Owners()

    def valid(words: list[str]) -> Owners:
        return tuple(word for word in words if re.fullmatch(_GITLAB_OWNER, word))

    for line in map(str.strip, text.split("\n")):
        if heading := re.match(_SECTION, line):
            name, defaults = heading[2].lower(), valid(heading[3].split())
            sections.setdefault(name, [])
            required.update([] if heading[1] else [name])
        elif line and not line.startswith(("#", "[", "^[")):
            pattern, words = _split(line.removeprefix("!"))
            pattern = re.sub(r"^\\#", "#", pattern)
            glob = pattern[1:] if pattern.startswith("/") else f"**/{pattern}"
            # To Ruby's fnmatch, a closing `**` is one `*`.
            glob = f"{glob}**/*" if pattern.endswith("/") else re.sub(r"\*\*$", "*", glob)
            owners = valid(words) if words else defaults
            sections[name].append((glob_regex(glob), None if line.startswith("!") else owners))

    def owners_of(path: str) -> Owners:
        found: list[str] = []
        for section, rules in sections.items():
            matching = [owners for regex, owners in rules if _matches(regex, path)]
            if section in required and matching and None not in matching:
                found += matching[-1] or ()
        return tuple(dict.fromkeys(found))

    return owners_of
