"""Tells which results files a harness wrote."""

import os
from typing import Any

from skewguard.gate import results_files
from skewguard.gate.running import shelf
from skewguard.gate.running.journal import Journal

Stamps = dict[str, list[Any]]  # of each file, and then of each name that its run manifest may have


def take(journal: Journal) -> Stamps:
    """These tell a rewrite with the same bytes from no write, which content cannot."""
    repo = journal.repo
    paths = results_files.all_matching(results_files.Disk(repo), journal.record.patterns)
    return {
        path: [_stamp(repo.on_disk(name)) for name in shelf.with_manifest(path)] for path in paths
    }


def _stamp(on_disk: str) -> list[int] | None:
    try:
        stat = os.stat(on_disk)
    except FileNotFoundError:
        return None
    return [stat.st_mtime_ns, stat.st_ino, stat.st_size]


def written(journal: Journal) -> list[str]:
    """No harness writes a run manifest, so a file that came with one was restored, as by git."""
    before = journal.record.stamps
    if before is None:
        return []
    found = []
    for path, (own, *manifests) in take(journal).items():
        was, *had = before.get(path, [None] * (1 + len(manifests)))
        if own != was and manifests == had and not _was_restored(journal, path):
            found.append(path)
    return found


def _was_restored(journal: Journal, path: str) -> bool:
    """After a kill, the old bytes are likelier the work of `git checkout` than of the harness."""
    return journal.record.ending is None and shelf.is_as_shelved(journal, path)
