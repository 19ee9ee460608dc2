"""Turns the files and folders that a user names into `corpus.paths` and `corpus.exclude`."""

import re
from collections.abc import Sequence
from posixpath import basename, dirname, splitext
from typing import NamedTuple

from skewguard.adoption.survey import guess_format
from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern, exactly, is_within, join, relative
from skewguard.formats import NAMES, format_of
from skewguard.repo.snapshot import Snapshot

_USUAL_FOLDERS = ("corpus", "scenarios")
_TOOL_DATA = (
    r"(.*\.)?schema\.json|.*\.run\.json|package(-lock)?\.json|tsconfig\.json|dataset_infos?\.json"
    r"|docker-compose\.ya?ml|mkdocs\.yml"
)
_ABOUT_THE_CORPUS = r"(readme|licen[cs]e|copying|notice|source|changelog|citation)(\..*)?"
_PROSE_OR_CODE = r"[^.]*|.*\.(md|rst|txt|py|sh|js|ts|toml|cfg|ini|lock|html|png|jpg|pdf)"


class Layout(NamedTuple):
    paths: list[str]  # these two as the config spells them
    exclude: list[str]
    files: list[str]
    format: str | None
    left_out: list[str]


def lay_out(snapshot: Snapshot, folder: str, named: Sequence[str], manifest: str) -> Layout:
    """`named` are paths from the git root. With none, it looks through `folder`."""
    roots = list(named) or _usual_roots(snapshot, folder) or [folder]
    formats = _formats(snapshot, roots, manifest)
    files = [path for path, format in formats.items() if format]
    if not files:
        raise _no_scenario_file(roots[0])
    if not named and roots == [folder]:
        roots = _top_entries(files, folder)
    else:
        roots = _as_folders(snapshot, roots, files, folder)
    return Layout(
        paths=_paths(roots, files, folder),
        exclude=_exclude(snapshot, roots, {*files, manifest}, folder),
        files=files,
        format=_format_to_configure(formats),
        left_out=[path for path, format in formats.items() if not format],
    )


def _usual_roots(snapshot: Snapshot, folder: str) -> list[str]:
    roots = (join(folder, name) for name in _USUAL_FOLDERS)
    return [root for root in roots if snapshot.select(exactly(root))]


def _formats(snapshot: Snapshot, roots: Sequence[str], manifest: str) -> dict[str, str | None]:
    """The format of each file that the roots stand for, in order of path."""
    paths = {path for root in roots for path in _visible(snapshot, root)} - {manifest}
    named = set(roots)
    return {path: _format(snapshot, path, is_named=path in named) for path in sorted(paths)}


def _no_scenario_file(root: str) -> CannotCheck:
    *others, last = (name.upper() for name in NAMES)
    return CannotCheck(f"found no {', '.join(others)} or {last} scenario file", root or ".")


def _visible(snapshot: Snapshot, root: str) -> list[str]:
    """The files that `root` stands for, less hidden ones."""
    pattern = Pattern(root)
    paths = snapshot.select(pattern)
    if not paths:
        raise CannotCheck("no such file or folder, or git ignores it", root or ".")
    return [path for path in paths if "/." not in "/" + path[len(pattern.root) :]]


def _format(snapshot: Snapshot, path: str, *, is_named: bool) -> str | None:
    """None for a file that is plainly no scenario."""
    name = basename(path).lower()
    if re.fullmatch(_TOOL_DATA, name):
        return None
    if known := format_of(path):
        return known
    if re.fullmatch(_ABOUT_THE_CORPUS, name):
        return None
    if re.fullmatch(_PROSE_OR_CODE, name) and not is_named:
        return None
    return guess_format(snapshot.read(path))


def _format_to_configure(formats: dict[str, str | None]) -> str | None:
    """One format for all the files whose extension does not tell: the least strict of theirs."""
    guessed = {format for path, format in formats.items() if not format_of(path)}
    return next((name for name in reversed(NAMES) if name in guessed), None)


def _top_entries(files: Sequence[str], folder: str) -> list[str]:
    """What holds the scenarios in a folder that was only searched, and holds much else."""
    tops = dict.fromkeys(join(folder, relative(path, folder).partition("/")[0]) for path in files)
    loose_files = tops.keys() & files
    if len(loose_files) > 1:
        return [folder]
    return list(tops)


def _as_folders(snapshot: Snapshot, roots: list[str], files: list[str], folder: str) -> list[str]:
    """The roots that hold scenarios. A shell's glob becomes its folder, to catch a new pack."""
    roots = [root for root in roots if Pattern(root).among(files)]
    if len(roots) < 2:
        return roots
    chosen = set(files)
    parents = {dirname(root) for root in roots if root in chosen} - {folder}
    whole = {parent for parent in parents if _is_all_chosen(snapshot, parent, chosen)}

    def widened(root: str) -> str:
        return dirname(root) if dirname(root) in whole else root

    return list(dict.fromkeys(map(widened, roots)))


def _is_all_chosen(snapshot: Snapshot, folder: str, chosen: set[str]) -> bool:
    others = (path for path in _visible(snapshot, folder) if format_of(path) and path not in chosen)
    return not any(_format(snapshot, path, is_named=False) for path in others)


def _paths(roots: Sequence[str], files: list[str], folder: str) -> list[str]:
    return [relative(path, folder) or "." for root in roots for path in _patterns(root, files)]


def _patterns(root: str, files: list[str]) -> list[str]:
    """A folder stands only for the usual extensions, so each other one gets a glob."""
    own = Pattern(root).among(files)
    beneath = [path for path in own if path != root and is_within(path, root)]
    globs = {join(root, f"**/*{splitext(path)[1]}") for path in beneath if not format_of(path)}
    is_folder = own != [root] and is_within(own[0], root)
    if is_folder and not any(map(format_of, own)):
        return sorted(globs)
    return [root, *sorted(globs)]


def _exclude(snapshot: Snapshot, roots: Sequence[str], kept: set[str], folder: str) -> list[str]:
    """The files that the roots would wrongly take for scenarios."""
    reached = {path for root in roots for path in snapshot.select(Pattern(root))}
    exclude = [relative(path, folder) for path in sorted(reached - kept) if format_of(path)]
    if folder in roots:  # CI files are pipelines, now and later
        return [".*", *(path for path in exclude if not path.startswith("."))]
    return exclude
