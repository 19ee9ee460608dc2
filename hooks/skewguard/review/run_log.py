"""The runs that the ledger and the stored results know of."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from skewguard.base.errors import CannotCheck, suggestion
from skewguard.base.report import Report, Section
from skewguard.base.wording import count, suite_on
from skewguard.config.context import Context
from skewguard.gate import history, sources
from skewguard.gate.sources import Sources
from skewguard.lockstep.suite_state import worktree_states
from skewguard.optouts import known_failures
from skewguard.results import entry
from skewguard.results.entry import Entry
from skewguard.results.ledger import Ledger
from skewguard.results.part import Key
from skewguard.results.table import NOTHING_ASKED

Row = dict[str, Any]


def report(context: Context, subject: str | None) -> Report:
    rows: dict[object, Row] = {}
    for known in _sources(context):
        for row in _rows(known):
            if subject in (None, row["subject"]):
                rows.setdefault((row["id"], row["subject"]), row)
    runs = sorted(rows.values(), key=lambda row: (row["time"] or "", row["id"]), reverse=True)
    summary = "" if runs else f"There is no run{f' of {subject}' if subject else ''}."
    section = Section("Runs, newest first", list(map(_cells, runs)), complete=True)
    return Report(summary, sections=[section], data={"runs": runs})


def known(context: Context, typed: str) -> str:
    """Refuses the id unless its run has a file or an entry, damaged or not, or another names it."""
    ids: set[str] = set()
    for own in _sources(context):
        parts = [file.part for file in (*own.files, *own.others)]
        ids.update(name[entry.RUN] for name in own.ledger.names)
        ids.update(part.run for part in parts if part.manifest)
        if typed not in ids:
            parts += (found.head for found in own.ledger.entries(own.ledger.names, ids))
            ids.update(*(part.manifest.earlier_runs for part in parts if part.manifest))
    if typed not in ids:
        hint = suggestion(typed, ids)
        raise CannotCheck(f"no run has the id {typed!r}{hint}; `skewguard log --runs` lists them")
    return typed


def _sources(context: Context) -> Iterator[Sources]:
    for state in worktree_states(context):
        if state.suite.results:
            yield sources.read(state, (), None, "run", NOTHING_ASKED, None)
        else:
            yield Sources(state, Ledger(state, []), known_failures.runs(state))


def _rows(known: Sources) -> Iterator[Row]:
    entries: dict[Key, Entry] = {
        own.head.key: own for own in known.ledger.entries(known.ledger.names, known.waived)
    }
    stored = defaultdict(list)
    for file in (*known.files, *known.others):
        part = file.part
        if part.manifest and part.key not in entries:
            entries[part.key] = entry.of(part)
        if not part.summary:
            stored[part.run].append(part.path)
    by_run = defaultdict(list)
    for own in entries.values():
        if history.is_of_suite(own.head, known.state):
            by_run[own.head.run, own.head.subject].append(own)
    for (id_, _), own_entries in by_run.items():
        yield _row(own_entries) | {"results": stored[id_], "waived": id_ in known.waived}


def _row(entries: Sequence[Entry]) -> Row:
    head, manifest = entries[0].head, entries[0].head.manifest
    assert manifest
    seconds, milliseconds = divmod(manifest.time, 1000)
    moment = f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(seconds))}.{milliseconds:03}Z"
    kind = "top-up" if manifest.top_up else "added" if manifest.adds else "whole"
    return {
        "id": head.run,
        "time": None if manifest.is_old and not manifest.origin else moment,
        "commit": manifest.commit,
        "suite": manifest.suite,
        "subject": head.subject,
        "kind": "summary" if head.summary else "regrade" if manifest.origin else kind,
        "regrade_of": manifest.origin,
        "finished": not any(own.head.unfinished for own in entries),
        "attempts": sum(own.made for own in entries),
        "failed": sorted({id_ for own in entries for id_ in own.failing}),
    }


def _cells(row: Row) -> list[str]:
    notes = ["unfinished"] * (not row["finished"]) + ["waived"] * row["waived"]
    return [
        row["id"],
        row["time"][:16].replace("T", " ") if row["time"] else "before the ledger",
        (row["commit"] or "")[:10],
        suite_on(row["suite"], row["subject"]),
        row["kind"],
        count(row["attempts"], "attempt"),
        f"{count(len(row['failed']), 'scenario')} failed",
        ", ".join([*notes, *row["results"][:1]]),
    ]
