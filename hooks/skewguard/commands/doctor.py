"""Says whether this repo is really protected, and gives the fix for each gap."""

import os
import re
from argparse import Namespace
from collections.abc import Iterator

from skewguard.base import hashing
from skewguard.base.findings import Finding
from skewguard.base.patterns import exactly, join
from skewguard.base.report import FINDINGS, FINE, Advice, Report, Section
from skewguard.base.wording import shell_word
from skewguard.commands import Parser
from skewguard.config import PRE_COMMIT_CONFIG, Config
from skewguard.config.context import Context
from skewguard.gate import results_files
from skewguard.lockstep import corpus_files
from skewguard.lockstep.suite_state import SuiteState
from skewguard.optouts.opt_out_state import OptOuts
from skewguard.repo.git import SUBMODULE, Repo
from skewguard.repo.stored import Index
from skewguard.routes import hook_scripts, pre_commit_config
from skewguard.routes.framework_hook import Hook
from skewguard.routes.pre_commit_config import FLAGS, GATE, LOCKSTEP, PreCommitConfig

_RULE = "unprotected"
_UNSEEN = (
    "whether branch protection requires a code owner's review and a passing check",
    "whether each owner exists and has write access",
    "whether pre-commit.ci is turned on, the server has its hook, or other clones have theirs",
)


def add_arguments(parser: Parser) -> None:
    """It has only the common options."""


def execute(args: Namespace, context: Context) -> Report:
    snapshot = context.worktree()
    config = context.config(snapshot)
    states = context.states(snapshot, config)
    framework = pre_commit_config.load(snapshot)
    opt_outs = OptOuts(context, snapshot, config)
    owned = [state.suite.manifest for state in states]
    owned += filter(snapshot.has, [PRE_COMMIT_CONFIG])
    index = Index(context.repo)
    gaps = [
        *(
            _gap(f"{p} is not staged or committed", p, context.git_add(p))
            for p in (config.path, *owned)
            if not index.has(p)
        ),
        *_hook_gaps(context.repo, framework),
        *(gap for hook in framework.hooks for gap in _setting_gaps(hook, framework, config)),
        *(gap for state in states for gap in _gate_gaps(state, framework, opt_outs)),
        *opt_outs.unowned(owned, _RULE),
        *(gap for state in states for gap in _content_gaps(context.repo, state, framework)),
    ]
    notes = [
        f"The suite {s.suite.name} has no `gate:`, so no results are judged."
        for s in states
        if not s.suite.gate
    ]
    fixes = (
        [Advice("To close them, in order:", list(dict.fromkeys(gap.fix or "" for gap in gaps)))]
        if gaps
        else []
    )
    return Report(
        "" if gaps else "No gap in what can be seen from here.",
        FINDINGS if gaps else FINE,
        gaps,
        sections=[Section("What doctor cannot see", [[line] for line in _UNSEEN])],
        advice=[*map(Advice, notes), *fixes],
        data={"cannot_see": _UNSEEN},
    )


def _gap(problem: str, path: str, fix: str, line: int | None = 1) -> Finding:
    return Finding(_RULE, problem, path, line, fix)


def _edit(path: str, change: str) -> str:
    return f"# in {path}: {change}"


def _hook_gaps(repo: Repo, framework: PreCommitConfig) -> Iterator[Finding]:
    folder = hook_scripts.folder(repo)
    for stage in hook_scripts.CLIENT_HOOKS:
        path = os.path.join(folder, stage)
        script = hook_scripts.script(path) if os.access(path, os.X_OK) else ""
        is_framework = "hook-impl" in script
        if f"hook {stage}" in script or (
            is_framework and hook_scripts.runs_skewguard(f"{path}.legacy")
        ):
            continue
        if not is_framework or not framework.hooks:
            fix = (
                f"pre-commit install --hook-type {stage}"
                if framework.hooks
                else "skewguard install"
            )
            yield _gap(
                f"no {stage} hook runs skewguard", os.path.relpath(path, repo.folder), fix, None
            )
            continue
        for id_ in (LOCKSTEP, FLAGS):
            own = [hook for hook in framework.hooks if hook.id == id_]
            if not any(stage in hook.stages for hook in own):
                change = f"remove `stages:` from {id_}" if own else f"add `- id: {id_}`"
                yield _gap(
                    f"{id_} does not run at {stage}",
                    PRE_COMMIT_CONFIG,
                    _edit(PRE_COMMIT_CONFIG, change),
                    own[0].line if own else 1,
                )


def _setting_gaps(hook: Hook, framework: PreCommitConfig, config: Config) -> Iterator[Finding]:
    def gap(problem: str, change: str) -> Finding:
        return _gap(
            f"{hook.id} {problem}", PRE_COMMIT_CONFIG, _edit(PRE_COMMIT_CONFIG, change), hook.line
        )

    for variable in ("SKIP", "PREK_SKIP"):
        if hook.id in re.split(r"\s*,\s*", os.environ.get(variable, "").strip()):
            yield _gap(
                f"{variable} in this shell skips {hook.id}",
                PRE_COMMIT_CONFIG,
                f"unset {variable}",
                hook.line,
            )
    if hook.id in framework.skipped_in_ci:
        yield gap("is skipped on pre-commit.ci", f"remove {hook.id} from `ci: skip:`")
    if hook.id != GATE and not hook.always_run:
        yield gap("does not run for a deletion or a merge", f"give {hook.id} `always_run: true`")
    if hook.id == GATE and "pre-commit" not in hook.stages:
        yield gap(
            "does not run at the commit stage, the only one on pre-commit.ci",
            f"remove `stages:` from {GATE}",
        )
    if hook.id == GATE and not hook.always_run and not hook.sees(config.path):
        yield gap(
            f"is hidden from {config.path} by `files:` or `exclude:`",
            f"give {GATE} `always_run: true`",
        )
    twins = [other for other in framework.hooks if other.id == hook.id]
    if config.folder and not any(
        "-C" in t.args and config.folder in (join("", a) for a in t.args) for t in twins
    ):
        yield gap(
            "starts at the git root, where there is no config",
            f"give {hook.id} `args: [-C, {config.folder}]`",
        )


def _gate_gaps(
    state: SuiteState, framework: PreCommitConfig, opt_outs: OptOuts
) -> Iterator[Finding]:
    suite, path = state.suite, state.config.path
    hooks = [hook for hook in framework.hooks if hook.id == GATE]
    jobs = [
        c
        for c in opt_outs.commands
        if c.role == "gate" and not c.masked_by and c.opt_out_line is None
    ]
    if not suite.gate:
        if hooks and not any(other.gate for other in state.config.suites):
            yield _gap(
                f"{GATE} fails, because no suite has a `gate:`",
                path,
                _edit(path, "add `gate:` to a suite"),
            )
        return
    if not hooks and not jobs:
        change = f"add `- id: {GATE}`, or run `skewguard gate --fail-on-skew` in the evaluation job"
        yield _gap(f"nothing runs the gate of {suite.name}", path, _edit(PRE_COMMIT_CONFIG, change))
    results = [
        found
        for pattern in suite.results
        for found in results_files.matching(state.snapshot, pattern)
    ]
    if hooks and not results:
        change = f"remove {GATE} and run the gate in the evaluation job, or commit the results"
        yield _gap(
            f"{GATE} needs committed results, and {suite.name} has none",
            path,
            _edit(PRE_COMMIT_CONFIG, change),
        )
    if hooks and (
        hidden := [p for p in results if not any(h.always_run or h.sees(p) for h in hooks)]
    ):
        yield _gap(
            f"{GATE} does not run when {hidden[0]} changes",
            hidden[0],
            _edit(PRE_COMMIT_CONFIG, f"give {GATE} `always_run: true`"),
        )


def _content_gaps(repo: Repo, state: SuiteState, framework: PreCommitConfig) -> Iterator[Finding]:
    suite, snapshot, config = state.suite, state.snapshot, state.config
    patterns = (*suite.paths, *suite.files, *suite.oracle_files, exactly(suite.manifest))
    links = [link for link, (mode, _) in snapshot.listing.links.items() if mode == SUBMODULE]
    modules = [
        link
        for link in links
        if any(p.may_reach(link) for p in (*patterns, *snapshot.link_targets(patterns)))
    ]
    for module in modules if framework.hooks and not framework.submodules_in_ci else ():
        yield _gap(
            "pre-commit.ci does not fetch this submodule",
            module,
            _edit(PRE_COMMIT_CONFIG, "add `ci: {submodules: true}`"),
            None,
        )
    parsed = [suite.manifest, *corpus_files.scenario_paths(snapshot, suite, config)]
    if any(hook.id == GATE for hook in framework.hooks):
        parsed += (
            path for pattern in suite.results for path in results_files.matching(snapshot, pattern)
        )
    own = [path for path in parsed if path in snapshot.listing.files]
    in_lfs = [path for path, filter in repo.attribute("filter", own).items() if filter == "lfs"]
    for path in in_lfs:
        attributes = shell_word(f"/{path} !filter !diff !merge")
        fix = f"echo {attributes} >> .gitattributes && git add --renormalize {shell_word(path)}"
        yield _gap("is in Git LFS, so hooks and pre-commit.ci see only its pointer", path, fix)
    if in_lfs or state.manifest.algorithm != hashing.SHA256:
        return
    if suite.oracle_files or (state.corpus.files and "files" not in state.manifest.fields):
        fix = _edit(suite.manifest, "remove corpus_hash, then run `skewguard sync --all`")
        yield _gap("a SHA-256 hash covers no corpus.files or oracle.files", suite.manifest, fix)
