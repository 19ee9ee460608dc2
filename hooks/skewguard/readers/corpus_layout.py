"""Turns the files and folders that a user names into `corpus.paths`."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from skewguard.errors import CannotCheck
from skewguard.patterns import Pattern, exactly, is_within, join, relative
from skewguard.readers.formats import format_of
from skewguard.readers.survey import guess_format
from skewguard.repo.snapshot import Snapshot

_USUAL_FOLDERS = ("corpus", "scenarios")
_NO_SCENARIO = re.compile(
    r"(?i)(readme|licen[cs]e|copying|notice|source|changelog|citation|codeowners|authors)(\..*)?"
    r"|(.*\.)?schema\.json|package(-lock)?\.json|tsconfig\.json|dataset_infos?\.json|.*\.run\.json"
    r"|(docker-)?compose\.ya?ml|mkdocs\.yml|environment\.yml|\..*"
)
_PROSE_OR_CODE = re.compile(
    r"(?i)[^.]*|.*\.(md|rst|txt|py|sh|js|ts|toml|cfg|ini|lock|html|png|jpg|pdf)"
)


class Layout(NamedTuple):
    paths: list[str]  # these two as the config spells them
    exclude: list[str]
    files: list[str]
    format: str | None
    left_out: list[str]


def lay_out(snapshot: Snapshot, folder: str, named: Sequence[str], manifest: str) -> Layout:
    """`named` are paths from the git root. With none, it looks through `folder`."""
    usual = [join(folder, name) for name in _USUAL_FOLDERS]
    roots = list(named) or [root for root in usual if snapshot.select(exactly(root))] or [folder]
    beneath: dict[str, list[str]] = {}
    for root in roots:
        beneath[root] = snapshot.select(exactly(root)) or snapshot.select(Pattern(root))
        if not beneath[root]:
            raise CannotCheck("no such file or folder, or git ignores it", root or ".")

    def is_candidate(path: str, root: str) -> bool:
        below = path[len(root) :] if is_within(path, root) else path
        return path != manifest and not (
            _NO_SCENARIO.fullmatch(posixpath.basename(path)) or re.search(r"(^|/)\.", below)
        )

    everything = list(dict.fromkeys(path for paths in beneath.values() for path in paths))
    candidates = {
        path for root, paths in beneath.items() for path in paths if is_candidate(path, root)
    }
    others = [
        path
        for path in everything
        if path in candidates and not format_of(path)
        if path in roots or not _PROSE_OR_CODE.fullmatch(posixpath.basename(path))
    ]
    guessed = {path: format for path in others if (format := guess_format(snapshot.read(path)))}
    files = [
        path for path in everything if path in candidates and (format_of(path) or path in guessed)
    ]
    if not files:
        raise CannotCheck("found no JSON, JSONL, YAML, CSV or TSV scenario file", roots[0] or ".")
    formats = set(guessed.values())
    format = (
        "yaml"
        if "yaml" in formats
        else "jsonl"
        if "jsonl" in formats
        else "json"
        if formats
        else None
    )

    chosen = set(files)
    roots = _as_folders(
        snapshot, [r for r in roots if chosen.intersection(beneath[r])], files, folder, not named
    )
    paths = []
    for root in roots:
        own = Pattern(root).among(sorted(files))
        is_folder = is_within(own[0], root) and own != [root]
        paths += [root] if not is_folder or any(map(format_of, own)) else []
        endings = sorted({posixpath.splitext(path)[1] for path in own if path in guessed})
        paths += [join(root, f"**/*{ending}") for ending in endings if is_folder]
    reached = [path for root in roots for path in snapshot.select(Pattern(root))]
    exclude = [
        path for path in reached if format_of(path) and path not in chosen and path != manifest
    ]
    if folder in roots:  # CI files are pipelines, now and later
        exclude = [
            join(folder, ".*"),
            *(p for p in exclude if not relative(p, folder).startswith(".")),
        ]
    return Layout(
        [relative(path, folder) or "." for path in paths],
        [relative(path, folder) for path in exclude],
        files,
        format,
        [
            p
            for p in everything
            if p not in chosen and p != manifest and not re.search(r"(^|/)\.", p)
        ],
    )


def _as_folders(
    snapshot: Snapshot, roots: list[str], files: list[str], folder: str, searched: bool
) -> list[str]:
    """Folders wherever they say the same, so that a new pack cannot slip past."""
    if searched and roots == [folder]:
        tops = list(
            dict.fromkeys(join(folder, relative(p, folder).partition("/")[0]) for p in files)
        )
        return tops if len(set(tops).intersection(files)) < 2 else roots
    chosen, result = set(files), list[str]()
    for root in roots:
        parent = posixpath.dirname(root)
        if root in chosen and parent != folder and len(roots) > 1 and parent not in result:
            siblings = (
                p
                for p in snapshot.select(exactly(parent))
                if not _NO_SCENARIO.fullmatch(posixpath.basename(p))
            )
            root = parent if chosen.issuperset(p for p in siblings if format_of(p)) else root
        if not any(is_within(root, earlier) for earlier in result[-1:]):
            result.append(root)
    return list(dict.fromkeys(result))
