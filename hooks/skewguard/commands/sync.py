"""Brings the manifest in line with the corpus, for the scenarios and files that you name.

Naming a scenario says that its expectation still holds, so look at it first. With no names it
accepts nothing: it merges a conflicted manifest, repairs the hash, and lists what needs a decision.
"""

from argparse import Namespace
from collections.abc import Iterator, Sequence

from skewguard import formats
from skewguard.base.errors import CannotCheck, suggestion
from skewguard.base.hashing import canon
from skewguard.base.patterns import exactly, join
from skewguard.base.report import FINDINGS, FINE, Advice, Report, Section
from skewguard.base.wording import brief, some
from skewguard.commands import Parser, filled
from skewguard.config.context import Context
from skewguard.lockstep import acceptance, manifest_file, manifest_text, merging, skew
from skewguard.lockstep.manifest import Manifest
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo.disk import write_file
from skewguard.repo.stored import conflict_stages
from skewguard.routes import judging

Names = tuple[set[str], set[str]]  # ids, and pinned files


def add_arguments(parser: Parser) -> None:
    parser.add_argument("names", nargs="*", metavar="ID_OR_PATH", help="what to accept")
    parser.add_argument(
        "--all", action="store_true", help="accept all but a lost required scenario"
    )
    parser.add_argument(
        "--prune", action="store_true", help="drop the entries that have no scenario"
    )
    parser.add_argument(
        "--expect", type=filled, metavar="VALUE", help="the expectation for those that have none"
    )


def execute(args: Namespace, context: Context) -> Report:
    if args.expect == skew.EXPECT_PLACEHOLDER:
        raise CannotCheck("--expect needs the outcome that the oracle expects, such as refuse")
    snapshot = context.worktree()
    states = context.states(snapshot, context.config(snapshot))
    # Everything is read and worked out before anything is written.
    merges = [list(_merge(context, state)) for state in states]
    named = _resolve(context, states, args.names)
    plans = [_plan(state, names, args) for state, names in zip(states, named, strict=True)]
    reports = [_carry_out(context, *work) for work in zip(states, merges, plans, strict=True)]
    accepted = {
        state.suite.name: report.data for state, report in zip(states, reports, strict=True)
    }
    return judging.combined(reports)._replace(data={"accepted": accepted})


def _carry_out(
    context: Context, state: SuiteState, merge: Sequence[Section], plan: acceptance.Accepted
) -> Report:
    path = state.suite.manifest
    is_changed = bool(merge) or canon(plan.manifest.fields) != canon(state.manifest.fields)
    if is_changed:
        data = manifest_text.render(plan.manifest, formats.our_side(state.snapshot.read(path)))
        state.use_manifest(data)  # first, so that only what reads back is written
        write_file(context.repo.on_disk(path), path, data)
    findings = judging.skew(context, state)
    advice = judging.skew_advice(context, state, findings)
    if is_changed and not findings:
        advice = [Advice("Stage it:", [context.git_add(path)])]
    outcome = "decisions remain" if findings else judging.in_lockstep([state])
    return Report(
        f"{'Wrote' if is_changed else 'Nothing to write to'} {path}; {outcome}.",
        FINDINGS if findings else FINE,
        findings,
        sections=[*merge, *_sections(plan)],
        advice=advice,
        data={key: value for key, value in plan._asdict().items() if key != "manifest"},
    )


def _merge(context: Context, state: SuiteState) -> Iterator[Section]:
    """Resolves a conflicted manifest from the index's stages, in memory."""
    path = state.suite.manifest
    line = formats.conflict_line(state.snapshot.read(path)) if state.snapshot.has(path) else None
    if not line:
        return
    stages = conflict_stages(context.repo, path)
    if not {2, 3} <= stages.keys():
        raise CannotCheck(
            "has conflict markers, and git no longer has both sides; resolve it by hand", path, line
        )
    base, ours, theirs = (
        manifest_file.read(stages[n], path)[0].fields if n in stages else {} for n in (1, 2, 3)
    )
    merged = merging.merge(base, ours, theirs)
    state.use_manifest(manifest_text.render(Manifest(path, merged.fields)))

    def side(fields: dict[str, object], id_: str) -> str:
        entry = Manifest(path, fields).entries.get(id_)
        return "dropped it" if entry is None else f"expects {brief(entry.get('expected'))}"

    rows = [
        (id_, f"ours {side(ours, id_)}", f"theirs {side(theirs, id_)}") for id_ in merged.contested
    ]
    yield Section("Changed on both sides of the merge", rows, complete=True)
    yield Section(
        "Fields that both sides changed, left as ours", [[key] for key in merged.contested_fields]
    )


def _resolve(context: Context, states: Sequence[SuiteState], names: Sequence[str]) -> list[Names]:
    found: list[Names] = [(set(), set()) for _ in states]
    by_path = [_by_path(state) for state in states] if names else []
    for name in names:
        holders = [
            n for n, s in enumerate(states) if name in s.corpus.pins or name in s.manifest.entries
        ]
        if len(holders) > 1:
            suites = some([states[n].suite.name for n in holders])
            raise CannotCheck(
                f"{name!r} is a scenario of more than one suite; pass --suite: {suites}"
            )
        if holders:
            found[holders[0]][0].add(name)
            continue
        for meaning in context.meanings(name, states[0].config):
            hits = [
                [held[path] for path in exactly(meaning).among(paths)] for paths, held in by_path
            ]
            for (ids, files), suite_hits in zip(found, hits, strict=True):
                ids.update(id_ for held_ids, _ in suite_hits for id_ in held_ids)
                files.update(file for _, held_files in suite_hits for file in held_files)
            if any(hits):
                break
        else:
            hint = suggestion(name, [id_ for state in states for id_ in state.corpus.pins][:2000])
            raise CannotCheck(
                f"{name!r} is no scenario id, and no file or folder of the corpus{hint}"
            )
    return found


def _by_path(state: SuiteState) -> tuple[list[str], dict[str, Names]]:
    held: dict[str, Names] = {}
    for id_, path in state.corpus.paths.items():
        held.setdefault(path, (set(), set()))[0].add(id_)
    for file in {*state.corpus.files, *state.manifest.files}:
        held.setdefault(join(state.config.folder, file), (set(), set()))[1].add(file)
    return sorted(held), held


def _plan(state: SuiteState, named: Names, args: Namespace) -> acceptance.Accepted:
    corpus, before = state.corpus, state.manifest
    if state.suite.rebuild:  # only the team's builder may accept anything
        return acceptance.Accepted(before, [], [], [], [], [])
    ids, files = named
    gone = before.entries.keys() - corpus.pins.keys()
    if args.all:
        ids = ids | corpus.pins.keys() | (gone - set(skew.lost_required(corpus, before)))
        files = {*corpus.files, *before.files}
    if args.prune:
        ids, files = ids | gone, files | (before.files.keys() - corpus.files.keys())
    return acceptance.accept(corpus, before, state.suite.shape, ids, files, args.expect)


def _sections(plan: acceptance.Accepted) -> Iterator[Section]:
    def expecting(ids: Sequence[str]) -> list[tuple[str, str]]:
        entries = (plan.manifest.entries[id_] for id_ in ids)
        values = (brief(entry["expected"]) if "expected" in entry else "" for entry in entries)
        return [(id_, value and f"expects {value}") for id_, value in zip(ids, values, strict=True)]

    yield Section("Added", expecting(plan.added))
    yield Section("Changed, and their expectation is kept", expecting(plan.kept), complete=True)
    yield Section("Updated", expecting(sorted(set(plan.updated) - set(plan.kept))))
    yield Section("Dropped", [[id_] for id_ in plan.dropped])
    yield Section("Files accepted", [[path] for path in plan.files])
