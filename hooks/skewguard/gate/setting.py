"""A run's setting: the files and fields that every result depends on."""

import posixpath
from collections.abc import Iterator, Mapping

from skewguard.base import hashing
from skewguard.gate.binding import Setting

CORPUS_FILES, ORACLE_FILES, MANIFEST = "corpus.files", "oracle.files", "manifest"
SUBJECT_FILES = "subject.files"  # without that key, the tracked files that the command named
UNTRACKED = "untracked"  # code that the command named, and that need never be committed

_MOST_NAMES = 100  # in a group, so that a run manifest does not grow with the corpus


def of_manifest(fields: Mapping[str, object]) -> dict[str, str]:
    # `files` repeats corpus.files, and each of `expectations` is in its scenario's key.
    apart = ("corpus_hash", "expectations", "files")
    return {
        name: hashing.pin(hashing.canon(value))
        for name, value in fields.items()
        if name not in apart
    }


def folded(pins: Mapping[str, str]) -> dict[str, str]:
    """Too many files are pinned by folder, under a name that ends in a slash."""
    names = {path: path for path in pins}
    depth = max((path.count("/") for path in pins), default=0)
    while len(set(names.values())) > _MOST_NAMES:
        names = {path: _folder_at(path, depth) for path in pins}
        depth -= 1
    groups: dict[str, dict[str, str]] = {}
    for path, name in sorted(names.items()):
        groups.setdefault(name, {})[path] = pins[path]
    return {
        name: files.get(name) or hashing.pin(hashing.canon(files)) for name, files in groups.items()
    }


def _folder_at(path: str, depth: int) -> str:
    if path.count("/") < depth:
        return path
    return posixpath.join(*path.split("/")[:depth] or ["."], "")


def changes(recorded: Setting, today: Setting, others: Mapping[str, str]) -> Iterator[str]:
    """`others` are today's pins of recorded files that `subject.files` does not list."""
    for group in (CORPUS_FILES, ORACLE_FILES):
        yield from _differences(recorded.get(group, {}), today[group])
    for field in _differences(recorded.get(MANIFEST, {}), today[MANIFEST]):
        yield f"the manifest's field {field}"
    untracked = recorded.get(UNTRACKED, {})
    was = {**untracked, **recorded.get(SUBJECT_FILES, {})}
    still_there = {path: others[path] for path in was if path in others}
    yield from _differences(was, {**untracked, **still_there, **today[SUBJECT_FILES]})


def _differences(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    for name in sorted({*old, *new}):
        if name not in new:
            yield f"{name} is gone"
        elif name not in old:
            yield f"{name} is new"
        elif old[name] != new[name]:
            yield f"{name} changed"
