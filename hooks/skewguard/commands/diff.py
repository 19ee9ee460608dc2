"""Shows a reviewer what a change does to scenarios, opt-outs and policy.

Like a pull request, it starts where HEAD left BASE. Without HEAD it takes the working tree. It only
informs, so it exits with 0, or with 2 if it could not read either side.
"""

from argparse import Namespace
from collections.abc import Iterator

from skewguard.base.findings import Finding
from skewguard.base.report import Advice, Report
from skewguard.base.wording import shell_word
from skewguard.commands import Parser
from skewguard.config import PRE_COMMIT_CONFIG, Config
from skewguard.config.context import Context
from skewguard.lockstep import skew
from skewguard.lockstep.suite_state import SuiteState
from skewguard.optouts.codeowners import CodeOwners, Owners
from skewguard.optouts.opt_out_state import OptOuts
from skewguard.repo import changes, history
from skewguard.repo.changes import Change
from skewguard.repo.snapshot import Snapshot
from skewguard.repo.stored import Commit
from skewguard.review import diff_report, differences, policy
from skewguard.review.differences import NOTHING, Side
from skewguard.routes import pre_commit_config


def add_arguments(parser: Parser) -> None:
    parser.add_argument("base", metavar="BASE", help="the branch that the change goes into")
    parser.add_argument("head", metavar="HEAD", nargs="?", help="default: the working tree")


class _Version:
    """One side of the change. Before adoption it has no suites and no opt-outs."""

    def __init__(self, context: Context, snapshot: Snapshot) -> None:
        found = context.find_config(snapshot)
        self.snapshot = snapshot
        self.is_adopted = found is not None
        self.config = found or Config(context.repo.prefix, ())
        self.states = {
            suite.name: SuiteState(snapshot, self.config, suite, context.cache)
            for suite in self.config.suites
            if context.suite in (None, suite.name)
        }
        opt_outs = OptOuts(context, snapshot, self.config)
        self.commands = opt_outs.commands if found else []
        self.waivers = opt_outs.waivers
        self.owners = opt_outs.owners

    def side(self, suite: str) -> Side:
        state = self.states.get(suite)
        return Side(state.corpus, state.manifest, state.oracle_files) if state else NOTHING

    @property
    def guarded_paths(self) -> list[str]:
        config, manifests = self.config, (suite.manifest for suite in self.config.suites)
        return [config.waivers_path, config.path, *manifests, PRE_COMMIT_CONFIG, self.owners.path]


def execute(args: Namespace, context: Context) -> Report:
    repo = context.repo
    base, head = repo.require_commit(args.base), repo.require_commit(args.head or "HEAD")
    fork = history.merge_base(repo, base, head)
    start = fork or base
    old = _Version(context, Commit(repo, start))
    new = _Version(context, Commit(repo, head) if args.head else context.worktree())
    if not old.states and not new.states:
        context.states(new.snapshot, context.config(new.snapshot))  # says what is missing

    change = changes.between(repo, start, head) if args.head else changes.since(repo, start)
    findings = [
        finding._replace(fix=f"git checkout {start[:12]} -- {shell_word(f':/{finding.path}')}")
        for finding in _loosened(old, new)
    ]
    report = diff_report.report(
        f"From {old.snapshot.name} to {new.snapshot.name}",
        {name: (old.side(name), new.side(name)) for name in {**old.states, **new.states}},
        differences.of_opt_outs(old.commands, new.commands, old.waivers, new.waivers),
        findings,
        _reviewers(
            CodeOwners(Commit(repo, base)), change, {*old.guarded_paths, *new.guarded_paths}
        ),
    )
    notes = [
        f"The suite {name} is out of lockstep after this change."
        for name, state in new.states.items()
        if skew.is_skewed(state.corpus, state.manifest, state.suite)
    ]
    if not fork:
        notes.append("This clone has no commit that both share, so BASE itself was compared.")
    return report._replace(advice=list(map(Advice, notes)), data={"base": start, **report.data})


def _reviewers(
    owners: CodeOwners, change: Change | None, guarded: set[str]
) -> dict[Owners, list[str]]:
    """`owners` are the base branch's, as the forges have it."""
    paths_by_owners: dict[Owners, list[str]] = {}
    for path in change.paths if change else ():
        if (who := owners.of(path)) or path in guarded:
            paths_by_owners.setdefault(who, []).append(path)
    return paths_by_owners


def _loosened(old: _Version, new: _Version) -> Iterator[Finding]:
    def finding(message: str, path: str = old.config.path, suite: str | None = None) -> Finding:
        return Finding("policy-loosened", message, path, 1, suite=suite)

    if not old.is_adopted:
        return
    if not new.is_adopted:
        yield finding("the config is deleted")
        return
    yield from map(finding, policy.config_loosened(old.config, new.config))
    for name in filter(old.states.__contains__, new.states):
        before, after = old.states[name].suite, new.states[name].suite
        for message in policy.suite_loosened(before, after, new.snapshot.paths):
            yield finding(message, suite=name)
        for id_ in policy.no_longer_required(old.side(name), new.side(name)):
            about_entry = finding(f"{id_} is no longer required", after.manifest, name)
            yield about_entry._replace(scenario=id_, detail="is no longer required")
    for path, message in policy.jobs_unguarded(old.commands, new.commands):
        yield finding(message, path)
    had, has = (pre_commit_config.load(version.snapshot).hooks for version in (old, new))
    for message in policy.hooks_loosened(had, has, new.config.path):
        yield finding(message, PRE_COMMIT_CONFIG)
    for path in old.guarded_paths:
        if old.owners.of(path) and not new.owners.of(path):
            yield finding(f"{path} no longer has a code owner", old.owners.path)
