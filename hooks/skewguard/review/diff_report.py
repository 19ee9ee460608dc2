"""Lays out what `diff` found, with what most needs a reviewer's eye first."""

from collections.abc import Iterator, Mapping, Sequence

from skewguard.base.findings import Finding
from skewguard.base.report import Report, Section
from skewguard.base.wording import brief, count, some
from skewguard.lockstep.manifest import expectation
from skewguard.review import differences
from skewguard.review.differences import Differences, OptOutDifferences, Side

_OPT_OUT_TITLES = ("New opt-outs", "Opt-outs removed", "New or changed waivers", "Waivers removed")


def report(
    heading: str,
    sides: Mapping[str, tuple[Side, Side]],
    opt_outs: OptOutDifferences,
    loosened: Sequence[Finding],
    reviewers: Mapping[tuple[str, ...], list[str]],
) -> Report:
    suites = {name: differences.between(*pair) for name, pair in sides.items()}
    who = [(" ".join(owners) or "nobody", some(paths)) for owners, paths in reviewers.items()]
    return Report(
        f"{heading}: {_summary(list(suites.values()), opt_outs, loosened)}.",
        findings=loosened,
        sections=[
            *_opt_out_sections(opt_outs),
            *_scenario_sections(suites, sides),
            Section("Who must review", who),
        ],
        data={
            "suites": {name: found._asdict() for name, found in suites.items()},
            **opt_outs._asdict(),
            "reviewers": [
                {"owners": owners, "paths": paths} for owners, paths in reviewers.items()
            ],
        },
        informs=True,
    )


def _opt_out_sections(opt_outs: OptOutDifferences) -> Iterator[Section]:
    for title, rows in zip(_OPT_OUT_TITLES, opt_outs, strict=True):
        yield Section(title, [[cell or "" for cell in row.values()] for row in rows])


def _scenario_sections(
    suites: Mapping[str, Differences], sides: Mapping[str, tuple[Side, Side]]
) -> Iterator[Section]:
    for name, found in suites.items():
        where = f" in {name}" if len(suites) > 1 else ""
        for title, rows in _scenario_lists(found, *sides[name]):
            yield Section(f"{title}{where} ({len(rows):,})", rows)


def _summary(
    suites: Sequence[Differences], opt_outs: OptOutDifferences, loosened: Sequence[Finding]
) -> str:
    def total(kind: str) -> int:
        return sum(len(getattr(suite, kind)) for suite in suites)

    counts = (
        *(
            (total(kind), "scenario", kind)
            for kind in ("added", "removed", "changed", "relabelled")
        ),
        (total("expectations_changed"), "expectation", "changed"),
        (total("files_changed"), "pinned file", "changed"),
        (len(opt_outs.opt_outs_added), "opt-out", "added"),
        (len(opt_outs.opt_outs_removed), "opt-out", "removed"),
        (len(opt_outs.waivers_added), "waiver", "written"),
        (len(opt_outs.waivers_removed), "waiver", "removed"),
        (len(loosened), "setting", "loosened"),
    )
    parts = (f"{count(number, noun)} {verb}" for number, noun, verb in counts if number)
    return ", ".join(parts) or "no change to scenarios, opt-outs or policy"


def _scenario_lists(
    found: Differences, old: Side, new: Side
) -> Iterator[tuple[str, Sequence[Sequence[str]]]]:
    def expects(side: Side, id_: str) -> str:
        entry = side.manifest.entries.get(id_)
        return "nothing" if entry is None else brief(expectation(entry))

    def described(side: Side, ids: Sequence[str]) -> list[tuple[str, ...]]:
        severities = side.corpus.severities
        return [(id_, brief(severities[id_] or ""), f"expects {expects(side, id_)}") for id_ in ids]

    expecting = [(i, f"{expects(old, i)} → {expects(new, i)}") for i in found.expectations_changed]
    explained = {*found.repinned, *found.expectations_changed}
    yield (
        "Re-pinned with the same expectation, so check that it holds",
        described(new, found.repinned),
    )
    yield (
        "Relabelled",
        [(id_, f"{was} → {now}") for id_, was, now in found.relabelled],
    )
    yield "Expectation changed", expecting
    yield "Removed", described(old, found.removed)
    yield "Added", described(new, found.added)
    yield "Changed, not accepted", described(new, [i for i in found.changed if i not in explained])
    yield "Pinned files changed", [[path] for path in found.files_changed]
