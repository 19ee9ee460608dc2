"""Writes what the user accepts into each suite's manifest."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skewguard import formats
from skewguard.base.hashing import canon
from skewguard.base.report import FINDINGS, Advice, Report, Section, combined
from skewguard.base.wording import brief
from skewguard.config.context import Context
from skewguard.lockstep import acceptance, agreement, checking, conflicts, manifest_text, naming
from skewguard.lockstep.acceptance import Accepted
from skewguard.lockstep.naming import Named
from skewguard.lockstep.suite_state import SuiteState, worktree_states
from skewguard.repo.disk import write_file


class Request(NamedTuple):
    names: Sequence[str]
    everything: bool
    prune: bool
    expect: str | None


def sync(context: Context, request: Request) -> Report:
    states = worktree_states(context)
    # Everything is read and worked out before anything is written.
    merges = [conflicts.resolve(state) for state in states]
    plans = [_plan(named, request) for named in naming.resolve(context, states, request.names)]
    reports = {
        state.suite.name: _carry_out(context, state, merge, plan)
        for state, merge, plan in zip(states, merges, plans, strict=True)
    }
    accepted = {name: report.data for name, report in reports.items()}
    return combined(list(reports.values()))._replace(data={"accepted": accepted})


def _plan(named: Named, request: Request) -> Accepted:
    state = named.state
    corpus, before = state.corpus, state.manifest
    if state.suite.rebuild:  # only the team's builder may accept anything
        return Accepted(before)
    ids, files = set(named.ids), set(named.files)
    gone = before.entries.keys() - corpus.pins.keys()
    if request.everything:
        ids.update(corpus.pins, gone.difference(agreement.lost_required(corpus, before)))
        files.update(corpus.files, before.files)
    if request.prune:
        ids.update(gone)
        files.update(before.files.keys() - corpus.files.keys())
    return acceptance.accept(corpus, before, state.suite.shape, ids, files, request.expect)


def _carry_out(
    context: Context, state: SuiteState, merge: Sequence[Section], plan: Accepted
) -> Report:
    path = state.suite.manifest
    done, advice = f"Nothing to write to {path}", []
    if merge or canon(plan.manifest.fields) != canon(state.manifest.fields):
        data = manifest_text.render(plan.manifest, formats.our_side(state.snapshot.read(path)))
        state.use_manifest(data)  # first, so that only what reads back is written
        write_file(context.repo.on_disk(path), path, data)
        done, advice = f"Wrote {path}", [Advice("Stage it:", [context.git_add(path)])]
    report = Report(
        f"{done}; {checking.in_lockstep([state])}.",
        sections=[*merge, *_sections(plan)],
        advice=advice,
        data={key: value for key, value in plan._asdict().items() if key != "manifest"},
    )
    if findings := checking.skew_findings(context, state):
        return report._replace(
            summary=f"{done}; decisions remain.",
            status=FINDINGS,
            findings=findings,
            advice=checking.skew_advice(context, state, findings),
        )
    return report


def _sections(plan: Accepted) -> Iterator[Section]:
    def row(id_: str) -> tuple[str, str]:
        entry = plan.manifest.entries[id_]
        if "expected" not in entry:
            return id_, ""
        return id_, f"expects {brief(entry['expected'])}"

    yield Section("Added", list(map(row, plan.added)))
    yield Section(
        "Changed, and their expectation is kept", list(map(row, plan.kept)), complete=True
    )
    yield Section("Updated", list(map(row, sorted(set(plan.updated) - set(plan.kept)))))
    yield Section("Dropped", [[id_] for id_ in plan.dropped])
    yield Section("Files accepted", [[path] for path in plan.files])
