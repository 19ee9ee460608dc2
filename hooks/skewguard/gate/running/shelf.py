"""Moves results out of a harness's sight and back. Each step can be done again after a kill."""

import filecmp
import os
import shutil
from collections.abc import Iterable

from skewguard.gate import run_manifest
from skewguard.gate.running.journal import Journal
from skewguard.repo.disk import copy_file, move_file
from skewguard.repo.git import Repo
from skewguard.repo.stored import Commit

_KEPT = "skewguard-replaced"


def with_manifest(path: str) -> tuple[str, ...]:
    return (path, *run_manifest.names(path))


def set_aside(journal: Journal) -> None:
    on_disk = journal.repo.on_disk
    for paths, transfer in ((journal.record.aside, move_file), (journal.record.copied, copy_file)):
        for name in _names(paths):
            if os.path.lexists(on_disk(name)):
                transfer(on_disk(name), journal.on_shelf(name))


def put_back(journal: Journal) -> None:
    """It overwrites nothing, and never parts a file from its run manifest."""
    on_disk = journal.repo.on_disk
    for path in journal.record.aside:
        if os.path.lexists(on_disk(path)) and not _was_restored(journal, path):
            continue
        for name in reversed(with_manifest(path)):  # the file last, as the sign that all is back
            if os.path.lexists(journal.on_shelf(name)) and not os.path.lexists(on_disk(name)):
                move_file(journal.on_shelf(name), on_disk(name))


def _was_restored(journal: Journal, path: str) -> bool:
    return path not in (journal.record.placed or {}).values() and is_as_shelved(journal, path)


def is_as_shelved(journal: Journal, name: str) -> bool:
    shelved, original = journal.on_shelf(name), journal.repo.on_disk(name)
    if not os.path.isfile(shelved) or not os.path.isfile(original):
        return False
    return filecmp.cmp(shelved, original, shallow=False)


def clear(journal: Journal) -> str | None:
    """Ends a journal. If replaced files are left that git lacks, it says where they now are."""
    _drop_what_is_elsewhere(journal)
    kept = None
    if any(files for _, _, files in os.walk(journal.shelf)):
        kept = os.path.join(journal.repo.common_dir, _KEPT, journal.name)
        move_file(journal.shelf, kept)
    discard(journal)
    return kept and _shown(journal.repo, kept)


def _drop_what_is_elsewhere(journal: Journal) -> None:
    def shelved(names: Iterable[str]) -> list[str]:
        return [name for name in names if os.path.lexists(journal.on_shelf(name))]

    left = shelved([*journal.record.aside, *journal.record.copied])
    head = left and journal.repo.commit("HEAD")
    committed = Commit(journal.repo, head).listing.files if head else {}
    for path in left:
        names = shelved(with_manifest(path))
        if all(_is_elsewhere(journal, name, committed.get(name)) for name in names):
            for name in reversed(names):
                os.unlink(journal.on_shelf(name))


def discard(journal: Journal) -> None:
    if os.path.exists(journal.record_path):
        os.unlink(journal.record_path)  # first, so that what a kill leaves holds nothing up
    shutil.rmtree(journal.folder, ignore_errors=True)


def _is_elsewhere(journal: Journal, name: str, committed: str | None) -> bool:
    if is_as_shelved(journal, name):
        return True
    if committed is None:
        return False
    return committed == journal.repo.attempt("hash-object", "--no-filters", journal.on_shelf(name))


def _names(paths: Iterable[str]) -> list[str]:
    return [name for path in paths for name in with_manifest(path)]


def _shown(repo: Repo, folder: str) -> str:
    inside = os.path.join(repo.folder, "")
    return folder.removeprefix(inside)
