"""The lines that a team pastes to go from a config to a guarded repo."""

import json
import os
import re
from contextlib import suppress
from importlib import metadata
from typing import NamedTuple
from urllib.parse import unquote, urlparse

from skewguard import __version__
from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import join
from skewguard.base.report import Advice
from skewguard.config import PRE_COMMIT_CONFIG
from skewguard.config.context import Context
from skewguard.formats import yaml_text
from skewguard.lockstep.suite_state import SuiteState
from skewguard.optouts import unowned
from skewguard.optouts.codeowners import CodeOwners
from skewguard.repo import hook_stage
from skewguard.repo.git import Repo


def after_init(context: Context, state: SuiteState) -> list[Advice]:
    config, suite = state.config, state.suite
    owners = CodeOwners(state.snapshot)
    owned = [
        join(config.folder, ".skewguard") + "/",
        suite.manifest,
        PRE_COMMIT_CONFIG,
        owners.path,
    ]
    guarded = [
        *dict.fromkeys(pattern.root for pattern in suite.paths if pattern.root),
        suite.manifest,
    ]
    regex = "|".join(map(re.escape, guarded))
    return [
        Advice(
            f"Run `skewguard install`, or add to {PRE_COMMIT_CONFIG} and run `pre-commit install`:",
            _pre_commit_lines(config.folder),
        ),
        Advice(
            f"Add to {owners.path}. {unowned.BINDING}",
            [unowned.codeowners_line(path) for path in owned],
        ),
        Advice(
            "Keep formatters off the corpus and the manifest. Give each formatter's hook:",
            [f"exclude: {yaml_text.scalar(f'^({regex})(/|$)')}"],
        ),
        Advice(
            f"So that one edit costs one rerun, fill in subject.files in {config.path}: the "
            "prompts, agent code and harness that results depend on."
        ),
        Advice("Then stage and commit:", [context.git_add(config.path, *guarded)]),
    ]


class _Origin(NamedTuple):
    url: str
    revision: str


def _pre_commit_lines(folder: str) -> list[str]:
    origin = _origin()
    lines = [
        f"default_install_hook_types: {yaml_text.flow(list(hook_stage.ON_CLIENT))}",
        "repos:",
        f"  - repo: {yaml_text.scalar(origin.url)}",
        f"    rev: {yaml_text.scalar(origin.revision)}",
        "    hooks:",
    ]
    for hook in ("skewguard", "skewguard-gate"):
        entry = [f"- id: {hook}"]
        if folder:
            entry.append(f"  args: {yaml_text.flow(['-C', folder])}")
        if hook == "skewguard-gate":
            entry = [f"# {line}" for line in ("With a gate, if you commit results:", *entry)]
        lines += (f"      {line}" for line in entry)
    return lines


def _origin() -> _Origin:
    """The repository and revision that this copy was installed from."""
    with suppress(metadata.PackageNotFoundError, KeyError, CannotCheck):
        source = json.loads(metadata.distribution("skewguard").read_text("direct_url.json") or "{}")
        if "vcs_info" in source:
            return _Origin(source["url"], source["vcs_info"]["commit_id"])
        clone = unquote(urlparse(source["url"]).path)
        if os.path.exists(os.path.join(clone, ".git")):
            repo = Repo.apart(clone)
            remote = repo.attempt("remote", "get-url", "origin") or clone
            return _Origin(_without_credentials(remote), repo.require_commit("HEAD"))
    return _Origin("URL_OF_SKEWGUARD", f"v{__version__}")


def _without_credentials(url: str) -> str:
    return re.sub(r"(?<=://)[^/]*:[^/]*@|(?<=https://)[^/]*@", "", url)
