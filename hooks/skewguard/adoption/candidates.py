"""Which of the files under some roots hold scenarios, and in which format."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import filterfalse
from posixpath import basename, dirname

from skewguard import formats
from skewguard.adoption.survey import guess_format, holds_scenarios
from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern
from skewguard.lockstep import corpus_files, scenario_folders
from skewguard.repo.snapshot import Snapshot

TOOL_FILES = ("package*.json", "tsconfig*.json", "*compose.y*ml", "mkdocs.yml", "renovate.json")
_TOOL_DATA = (
    r"(.*\.)?schema\.json|.*\.run\.json|package(-lock)?\.json|tsconfig.*\.json|dataset_infos?\.json"
    r"|(docker-)?compose\.ya?ml|mkdocs\.yml|renovate\.json|dvc\.(yaml|lock)|requirements.*\.txt"
    r"|(pyproject|cargo|ruff|uv|pixi|prek|tox)\.toml|(.*[_.-])?template\.md|(agents|contributing)\.md"
)
_CODE_OR_MEDIA = r"[^.]*|.*\.(rst|py|sh|js|ts|cfg|ini|lock|html|png|jpe?g|pdf|zip|pyc)"
_MAY_BE_PROSE = ("toml", "markdown", "text")  # or settings: never scenarios merely for being there
_NAMES_A_TASK = r"(task|eval|scenario|challenge|problem|case|meta(data)?|config)\..*"
_SAMPLED = 20

Formats = dict[str, str | None]  # by path; None for a file that is no scenario


def visible(snapshot: Snapshot, root: str) -> list[str]:
    """The files that `root` stands for, less hidden ones."""
    pattern = Pattern(root)
    paths = snapshot.select(pattern)
    if not paths:
        raise CannotCheck("no such file or folder, or git ignores it", root or ".")
    return [path for path in paths if "/." not in "/" + path[len(pattern.root) :]]


def is_litter(path: str) -> bool:
    return corpus_files.is_about_it(path) or bool(re.fullmatch(_TOOL_DATA, basename(path).lower()))


def by_format(snapshot: Snapshot, paths: Sequence[str], roots: Sequence[str]) -> Formats:
    globs = [pattern for pattern in map(Pattern, roots) if pattern.glob]
    outright = {*roots, *(path for glob in globs for path in filter(glob.names, paths))}
    found = {path: _format(snapshot, path, is_named=path in outright) for path in paths}
    configs = set(filter(is_harness_config, paths)) - outright
    if any(found[path] for path in found.keys() - configs):
        found |= dict.fromkeys(configs)
    return found | _unusual_majority(snapshot, found)


def is_harness_config(path: str) -> bool:
    """It may hold tests of its own, but mostly names the files that do."""
    return bool(re.fullmatch(r"promptfooconfig.*\.(ya?ml|json)", basename(path)))


def _format(snapshot: Snapshot, path: str, *, is_named: bool) -> str | None:
    name, told = basename(path).lower(), formats.format_named_by(path)
    if re.fullmatch(_TOOL_DATA, name):
        return None
    if told and told.name not in _MAY_BE_PROSE:
        return told.name
    if corpus_files.is_about_it(path):
        return None
    if name.endswith(".dvc"):
        formats.format_for(path, None)  # which refuses it
    if not is_named and (told or re.fullmatch(_CODE_OR_MEDIA, name)):
        return None
    return _by_content(snapshot, path, told)


def _by_content(snapshot: Snapshot, path: str, told: formats.Format | None) -> str | None:
    if told and told.name != "text":
        return told.name
    ((_, data),) = snapshot.contents([path])
    guessed = guess_format(data)
    if told and guessed in (None, "yaml"):  # lines such as "User: hello" are valid YAML
        return told.name
    return guessed


def _unusual_majority(snapshot: Snapshot, found: Formats) -> Formats:
    """TOML, Markdown or text, where that is all there is, or plainly most of it."""
    groups: dict[str, list[str]] = {}
    for path in filterfalse(is_litter, filterfalse(found.get, found)):
        if told := formats.format_named_by(path):
            groups.setdefault(told.name, []).append(path)
    taken = sum(map(bool, found.values()))
    for name, paths in sorted(groups.items(), key=lambda group: -len(group[1])):
        if not taken or (len(paths) > taken and _has_fields(snapshot, name, paths)):
            return {path: _format(snapshot, path, is_named=True) for path in paths}
    return {}


def marker(snapshot: Snapshot, paths: Sequence[str], roots: Sequence[str]) -> str | None:
    """The name of the file that makes each of several folders one scenario, if there is one."""
    parsed = [path for path in paths if _may_mark(path) and dirname(path) not in ("", *roots)]
    name = _likeliest_name(parsed)
    if name is None:
        return None
    markers = scenario_folders.markers_among(parsed, name)
    inside = corpus_files.in_scenario_folders(parsed, set(markers), name)
    if len(parsed) - len(inside) >= len(markers) or not _are_single(snapshot, markers):
        return None
    return name


def _likeliest_name(paths: Sequence[str]) -> str | None:
    depths: dict[str, list[int]] = {}
    for path in paths:
        depths.setdefault(basename(path), []).append(path.count("/"))

    def likelihood(name: str) -> tuple[bool, int, int]:
        return (
            bool(re.fullmatch(_NAMES_A_TASK, name.lower())),
            -min(depths[name]),
            len(depths[name]),
        )

    return max((name for name in depths if len(depths[name]) > 1), key=likelihood, default=None)


def _has_fields(snapshot: Snapshot, format: str, paths: Sequence[str]) -> bool:
    if format != "markdown":
        return format == "toml"
    return all(b"---" in data[:8] for data in snapshot.read_all(paths[:_SAMPLED]))


def are_whole_prompts(snapshot: Snapshot, found: Mapping[str, str | None]) -> bool:
    """Whether text files hold one scenario each, and not one on each line."""
    paths = [path for path, format in found.items() if format == "text"]
    texts = [data.strip() for _, data in snapshot.contents(paths[:_SAMPLED])]
    whole = [text for text in texts if b"\n" not in text or re.search(rb"\n\s*\n", text)]
    return len(paths) > 1 and len(whole) * 2 > len(texts)


def _may_mark(path: str) -> bool:
    told = formats.format_named_by(path)
    if told is None or is_litter(path):
        return False
    is_named_so = re.fullmatch(_NAMES_A_TASK, basename(path).lower())
    return told.name in ("json", "yaml", "toml") or bool(told.name == "markdown" and is_named_so)


def _are_single(snapshot: Snapshot, markers: Sequence[str]) -> bool:
    for path, data in snapshot.contents(markers[:_SAMPLED]):
        with suppress(CannotCheck):  # the reader will say so, with its line
            documents = formats.format_for(path, None).read(data, path).documents
            if len(documents) != 1 or holds_scenarios(documents[0].value):
                return False
    return True
