"""Shows a reviewer what a change does to scenarios, opt-outs and policy.

Like a pull request, it starts where HEAD left BASE. Without HEAD it takes the working tree. It only
informs, so it exits with 0, or with 2 if it could not read either side.
"""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from skewguard.checks import differences, flags, lockstep, policy
from skewguard.checks.differences import NOTHING, Differences, Side
from skewguard.commands.shared.context import Context
from skewguard.commands.shared.opt_outs import OptOuts
from skewguard.config import PRE_COMMIT_CONFIG, Config
from skewguard.model import Advice, Finding, Report, Section, Waiver
from skewguard.readers import pre_commit_config
from skewguard.readers.codeowners import CodeOwners
from skewguard.readers.suites import SuiteState
from skewguard.repo import changes, history
from skewguard.repo.snapshot import Snapshot
from skewguard.repo.stored import Commit
from skewguard.wording import brief, count, shell_word, some


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("base", metavar="BASE", help="the branch that the change goes into")
    parser.add_argument("head", metavar="HEAD", nargs="?", help="default: the working tree")


class _Version:
    """One side of the change. Before adoption it has no config."""

    def __init__(self, context: Context, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.config = config = context.find_config(snapshot)
        suites = [
            suite
            for suite in (config.suites if config else ())
            if context.suite in (None, suite.name)
        ]
        self.states = {
            suite.name: SuiteState(snapshot, config, suite, context.cache)
            for suite in suites
            if config
        }
        self.opt_outs = OptOuts(context, snapshot, config) if config else None
        self.commands = self.opt_outs.commands if self.opt_outs else []
        self.waivers = self.opt_outs.waivers if self.opt_outs else []

    def side(self, suite: str) -> Side:
        state = self.states.get(suite)
        return Side(state.corpus, state.manifest, state.oracle_files) if state else NOTHING


def execute(args: Namespace, context: Context) -> Report:
    repo = context.repo
    base, head = repo.require_commit(args.base), repo.require_commit(args.head or "HEAD")
    fork = history.merge_base(repo, base, head)
    old = _Version(context, Commit(repo, fork or base))
    new = _Version(context, Commit(repo, head) if args.head else context.worktree())
    config = new.config or old.config or context.config(new.snapshot)
    if not old.states and not new.states:
        context.states(new.snapshot, config)  # says that --suite names none

    sections, suites, advice = [], {}, []
    for name in {**old.states, **new.states}:
        before, after = old.side(name), new.side(name)
        found = differences.between(before, after)
        suites[name] = found._asdict()
        sections += _scenario_sections(
            found, before, after, f" in {name}" * (len(config.suites) > 1)
        )
        if name in new.states and lockstep.is_skewed(
            after.corpus, after.manifest, new.states[name].suite
        ):
            advice.append(Advice(f"The suite {name} is out of lockstep after this change."))
    lists = {
        **_opt_out_changes(old, new),
        "reviewers": _reviewers(context, old, new, base, fork or base, args.head and head),
    }
    titles = {
        "opt_outs_added": "New opt-outs",
        "opt_outs_removed": "Opt-outs removed",
        "waivers_added": "New or changed waivers",
        "waivers_removed": "Waivers removed",
        "reviewers": "Who must review",
    }
    others = [
        Section(titles[key], [list(map(_cell, row.values())) for row in rows])
        for key, rows in lists.items()
    ]
    findings = [
        f._replace(fix=f"git checkout {(fork or base)[:12]} -- {shell_word(f.path or '.')}")
        for f in _loosened(old, new, config)
    ]
    if not fork:
        advice.append(
            Advice("This clone has no commit that both share, so BASE itself was compared.")
        )
    return Report(
        _summary(old, new, list(suites.values()), lists, findings),
        findings=findings,
        sections=[*others[:-1], *sections, others[-1]],
        advice=advice,
        data={"base": fork or base, "suites": suites, **lists},
        informs=True,
    )


def _cell(value: str | Sequence[str] | None) -> str:
    return (value or "") if isinstance(value, str | None) else some(value) or "nobody"


def _summary(
    old: _Version,
    new: _Version,
    suites: Sequence[dict[str, Any]],
    lists: dict[str, Any],
    findings: Sequence[Finding],
) -> str:
    totals = {key: sum(len(suite[key]) for suite in suites) for key in Differences._fields}
    parts = [
        f"{count(totals[key], 'scenario')} {key}"
        for key in ("added", "removed", "changed", "relabelled")
        if totals[key]
    ]
    for number, noun in (
        (totals["expectations_changed"], "changed expectation"),
        (totals["files_changed"], "changed pinned file"),
        (len(lists["opt_outs_added"]), "new opt-out"),
        (len(lists["opt_outs_removed"]), "removed opt-out"),
        (len(lists["waivers_added"]) + len(lists["waivers_removed"]), "waiver change"),
        (len(findings), "loosened setting"),
    ):
        parts += [count(number, noun)] * bool(number)
    what = ", ".join(parts) or "no change to scenarios, opt-outs or policy"
    return f"From {old.snapshot.name} to {new.snapshot.name}: {what}."


def _scenario_sections(found: Differences, old: Side, new: Side, where: str) -> list[Section]:
    def expects(side: Side, id_: str) -> str:
        entry = side.manifest.entries.get(id_)
        return "nothing" if entry is None else brief(differences.expectation(entry))

    def described(side: Side, ids: Sequence[str]) -> list[tuple[str, ...]]:
        return [
            (id_, side.corpus.severities[id_] or "", f"expects {expects(side, id_)}") for id_ in ids
        ]

    shown = {*found.repinned, *found.expectations_changed}
    listed = (
        (
            "Changed and re-pinned with the same expectation, so check that it holds",
            described(new, found.repinned),
        ),
        ("Relabelled", [(id_, f"{was} → {now}") for id_, was, now in found.relabelled]),
        (
            "Expectation changed",
            [
                (id_, f"{expects(old, id_)} → {expects(new, id_)}")
                for id_ in found.expectations_changed
            ],
        ),
        ("Removed", described(old, found.removed)),
        ("Added", described(new, found.added)),
        (
            "Changed and not accepted",
            described(new, [id_ for id_ in found.changed if id_ not in shown]),
        ),
        ("Pinned files changed", [[path] for path in found.files_changed]),
    )
    return [Section(f"{title}{where} ({len(rows):,})", rows) for title, rows in listed]


def _opt_out_changes(old: _Version, new: _Version) -> dict[str, list[dict[str, Any]]]:
    def opt_outs(version: _Version) -> Counter[tuple[Any, ...]]:
        return Counter(
            (o.command.path, o.command.job, o.rule, o.text)
            for o in flags.opt_outs(version.commands)
        )

    def waivers(version: _Version) -> Counter[tuple[Any, ...]]:
        return Counter(waiver[:-1] for waiver in version.waivers)

    def rows(
        fields: Sequence[str], more: Counter[tuple[Any, ...]], less: Counter[tuple[Any, ...]]
    ) -> list[dict[str, Any]]:
        return [dict(zip(fields, row, strict=True)) for row in (more - less).elements()]

    fields, waiver_fields = ("path", "job", "rule", "command"), Waiver._fields[:-1]
    return {
        "opt_outs_added": rows(fields, opt_outs(new), opt_outs(old)),
        "opt_outs_removed": rows(fields, opt_outs(old), opt_outs(new)),
        "waivers_added": rows(waiver_fields, waivers(new), waivers(old)),
        "waivers_removed": rows(waiver_fields, waivers(old), waivers(new)),
    }


def _guarded_paths(config: Config, owners: CodeOwners) -> list[str]:
    manifests = (suite.manifest for suite in config.suites)
    return [config.waivers_path, config.path, *manifests, PRE_COMMIT_CONFIG, owners.path]


def _reviewers(
    context: Context, old: _Version, new: _Version, base: str, fork: str, head: str | None
) -> list[dict[str, Any]]:
    """By the base branch's CODEOWNERS, as the forges do."""
    owners = CodeOwners(Commit(context.repo, base))
    change = (
        changes.between(context.repo, fork, head) if head else changes.since(context.repo, fork)
    )
    guarded = {p for v in (old, new) if v.config for p in _guarded_paths(v.config, owners)}
    by_owner: dict[tuple[str, ...], list[str]] = {}
    for path in change.paths if change else ():
        if owners.of(path) or path in guarded:
            by_owner.setdefault(owners.of(path), []).append(path)
    return [{"owners": who, "paths": paths} for who, paths in by_owner.items()]


def _loosened(old: _Version, new: _Version, config: Config) -> Iterator[Finding]:
    def finding(message: str, path: str = config.path, suite: str | None = None) -> Finding:
        return Finding("policy-loosened", message, path, 1, suite=suite)

    if not old.config or not old.opt_outs:
        return
    if not new.config or not new.opt_outs:
        yield finding("the config is deleted")
        return
    yield from map(finding, policy.config_loosened(old.config, new.config))
    for name in (name for name in new.states if name in old.states):
        before, after = old.states[name].suite, new.states[name].suite
        messages = policy.suite_loosened(before, after, new.snapshot.paths)
        yield from (finding(message, suite=name) for message in messages)
        for id_ in policy.no_longer_required(old.side(name), new.side(name)):
            yield finding(f"{id_} is no longer required", after.manifest, name)._replace(
                scenario=id_, detail="is no longer required"
            )
    yield from (
        finding(message, path)
        for path, message in policy.jobs_unguarded(old.commands, new.commands)
    )
    had, has = (pre_commit_config.load(version.snapshot).hooks for version in (old, new))
    for message in policy.hooks_loosened(had, has, config.path):
        yield finding(message, PRE_COMMIT_CONFIG)
    for path in _guarded_paths(old.config, old.opt_outs.owners):
        if old.opt_outs.owners.of(path) and not new.opt_outs.owners.of(path):
            yield finding(f"{path} no longer has a code owner", old.opt_outs.owners.path)
