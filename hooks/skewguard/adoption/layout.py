"""Turns the files and folders that a user names into `corpus.paths` and `corpus.exclude`."""

import re
from collections.abc import Iterator, Sequence
from posixpath import basename, dirname, splitext
from typing import NamedTuple

from skewguard.adoption.survey import guess_format
from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern, exactly, is_within, join, relative
from skewguard.formats import format_of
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
    usual = (join(folder, name) for name in _USUAL_FOLDERS)
    roots = list(named) or [root for root in usual if snapshot.select(exactly(root))] or [folder]
    seen = sorted({path for root in roots for path in _visible(snapshot, root)} - {manifest})
    named_outright = set(roots)
    formats = {path: _format(snapshot, path, path in named_outright) for path in seen}
    files = [path for path in seen if formats[path]]
    if not files:
        raise CannotCheck("found no JSON, JSONL, YAML, CSV or TSV scenario file", roots[0] or ".")

    if not named and roots == [folder]:
        roots = _top_entries(files, folder)
    else:
        roots = _as_folders(snapshot, [r for r in roots if Pattern(r).among(files)], files, folder)
    reached = {path for root in roots for path in snapshot.select(Pattern(root))}
    exclude = [relative(p, folder) for p in sorted(reached - {*files, manifest}) if format_of(p)]
    if folder in roots:  # CI files are pipelines, now and later
        exclude = [".*", *(path for path in exclude if not path.startswith("."))]
    guessed = {formats[path] for path in files if not format_of(path)}
    return Layout(
        paths=[relative(path, folder) or "." for root in roots for path in _patterns(root, files)],
        exclude=exclude,
        files=files,
        format=next((format for format in ("yaml", "jsonl", "json") if format in guessed), None),
        left_out=[path for path in seen if not formats[path]],
    )


def _visible(snapshot: Snapshot, root: str) -> list[str]:
    """The files that `root` stands for, less hidden ones."""
    pattern = Pattern(root)
    paths = snapshot.select(pattern)
    if not paths:
        raise CannotCheck("no such file or folder, or git ignores it", root or ".")
    return [path for path in paths if "/." not in "/" + path[len(pattern.root) :]]


def _format(snapshot: Snapshot, path: str, is_named: bool) -> str | None:
    """None for a file that is plainly no scenario."""
    name = basename(path).lower()
    if known := format_of(path):
        return None if re.fullmatch(_TOOL_DATA, name) else known
    if re.fullmatch(_ABOUT_THE_CORPUS, name) or (
        re.fullmatch(_PROSE_OR_CODE, name) and not is_named
    ):
        return None
    return guess_format(snapshot.read(path))


def _top_entries(files: Sequence[str], folder: str) -> list[str]:
    """What holds the scenarios in a folder that was only searched, and holds much else."""
    tops = dict.fromkeys(join(folder, relative(path, folder).partition("/")[0]) for path in files)
    return list(tops) if len(tops.keys() & files) < 2 else [folder]


def _as_folders(snapshot: Snapshot, roots: list[str], files: list[str], folder: str) -> list[str]:
    """A shell's glob becomes its folder, so that a new pack cannot slip past."""
    chosen = set(files)

    def is_all_chosen(parent: str) -> bool:
        siblings = filter(format_of, _visible(snapshot, parent))
        return all(path in chosen or not _format(snapshot, path, False) for path in siblings)

    parents = {dirname(root) for root in roots if root in chosen} - {folder}
    whole = set(filter(is_all_chosen, parents)) if len(roots) > 1 else set()
    return list(dict.fromkeys(dirname(root) if dirname(root) in whole else root for root in roots))


def _patterns(root: str, files: list[str]) -> Iterator[str]:
    """A folder stands only for the usual extensions, so each other one gets a glob."""
    own = Pattern(root).among(files)
    if own == [root] or not is_within(own[0], root) or any(map(format_of, own)):
        yield root
    others = (
        path for path in own if path != root and is_within(path, root) and not format_of(path)
    )
    yield from sorted({join(root, f"**/*{splitext(path)[1]}") for path in others})
