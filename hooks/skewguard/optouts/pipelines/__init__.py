"""Finds the commands in a repo's pipelines that score, check or opt out.

Each reader in READERS has `read(text, path) -> Iterable[Call]`. Only files that mention something
of interest are parsed, so the readers are imported on demand.
"""

import re
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from itertools import chain, filterfalse
from typing import Any

from skewguard.base import progress
from skewguard.base.errors import too_deep
from skewguard.base.patterns import any_match
from skewguard.base.wording import count
from skewguard.config import OWN_FOLDER, Config
from skewguard.lockstep import corpus_files
from skewguard.optouts.pipelines.prefilter import Prefilter
from skewguard.optouts.steps import Step
from skewguard.repo.cache import Cache
from skewguard.repo.snapshot import Snapshot

READERS = {  # by lower-case file name; the first match wins
    "yaml_pipeline": r".*\.ya?ml(\.(j2|jinja2?|tpl|tmpl))?|package\.json",
    "shell_script": r".*\.(sh|bash|zsh|ksh)",
    "plain": r".*\.(ps1|psm1|bat|cmd)",
    "prose": r".*\.(md|rst|txt)",
    "jenkins": r"jenkinsfile([._-].*)?|.*\.jenkinsfile",
    "make": r"(gnu)?makefile(\..*)?|.*\.(mk|make)",
    "just": r"\.?justfile|.*\.just",
    "docker": r"(docker|container)file([._-].*)?|.*\.dockerfile",
    "tox": r"tox\.ini",
    "nox": r"noxfile\.py",
    "toml_pipeline": r"pyproject\.toml|tox\.toml",
}
_PACKAGES = {"yaml_pipeline": "systems.", "jenkins": "systems.", "plain": ""}


@cache
def _names() -> re.Pattern[str]:
    return re.compile("|".join(f"(?P<{name}>{regex})" for name, regex in READERS.items()), re.S)


def reader_for(path: str) -> str | None:
    match = _names().fullmatch(path[path.rfind("/") + 1 :].lower())
    return match.lastgroup if match and match.lastgroup != "prose" else None


def is_named_pipeline(path: str, config: Config) -> bool:
    wanted = reader_for(path) or any_match(config.pipelines.include, path)
    return bool(wanted) and not any_match(config.pipelines.exclude, path)


def outside_suites(paths: Sequence[str], config: Config) -> list[str]:
    """Drops the corpus, the oracle, the results and `.skewguard/`. `paths` are sorted."""
    taken = {suite.manifest for suite in config.suites}
    for suite in config.suites:
        for pattern in (*suite.files, *suite.oracle_files, *suite.results):
            taken.update(pattern.among(paths))
        for pattern in suite.paths:
            matched = pattern.among(paths, suite.exclude)
            taken.update(corpus_files.scenarios_among(matched, pattern, suite, config))
    return [path for path in filterfalse(taken.__contains__, paths) if OWN_FOLDER not in f"/{path}"]


def load(snapshot: Snapshot, config: Config, remembered: Cache) -> list[Step]:
    settings = config.pipelines

    def may_be_script(path: str) -> bool:
        return (
            "." not in path[path.rfind("/") + 1 :]
            and not any_match(settings.exclude, path)
            and snapshot.may_be_script(path)
        )

    candidates = outside_suites(sorted(snapshot.listing.files), config)
    paths = [path for path in candidates if is_named_pipeline(path, config) or may_be_script(path)]
    prefilter = Prefilter(settings)

    def scan(data: bytes, path: str) -> list[tuple[Any, ...]]:
        return list(map(tuple, commands_in(data, path, config))) if prefilter.passes(data) else []

    progress.doing(f"reading {count(len(paths), 'pipeline file')}")
    included = [pattern.path for pattern in settings.include]
    recipe = ("pipelines", config.folder, settings.flags, settings.scoring_commands, included)
    scanned = remembered.map(recipe, snapshot, paths, scan, share=100)
    commands = list(map(Step._make, chain(*scanned)))
    if any(command.argument_files for command in commands):
        from skewguard.optouts.pipelines import argument_files

        return argument_files.applied(commands, snapshot, config)
    return commands


def commands_in(data: bytes, path: str, config: Config) -> list[Step]:
    from skewguard.optouts.pipelines.source import text_of
    from skewguard.optouts.pipelines.vocabulary import Vocabulary

    text = text_of(data)
    reader = reader_for(path)
    if reader is None and re.match(r"#!.*\b(ba|da|k|z)?sh\b", text):
        reader = "shell_script"
    elif reader is None and any_match(config.pipelines.include, path):
        reader = "plain"
    if reader is None:
        return []
    try:
        module = _PACKAGES.get(reader, "runners.") + reader
        module = "shell.script" if reader == "shell_script" else module
        calls = list(import_module(f"{__name__}.{module}").read(text, path))
    except RecursionError:
        raise too_deep(path) from None
    return Vocabulary(config.pipelines).commands(calls, path)
