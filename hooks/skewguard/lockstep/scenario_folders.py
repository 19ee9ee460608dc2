"""`corpus.per_folder`: a folder is one scenario, and every file beneath it enters its pin."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import exactly, folders_upward, join
from skewguard.config import OWN_FOLDER, Suite
from skewguard.repo.snapshot import Snapshot

FILES = "__files__"  # the field that holds the pins of the other files


def markers_among(paths: Iterable[str], name: str) -> list[str]:
    return [path for path in paths if path.rpartition("/")[2] == name]


def markers_above(path: str, name: str) -> list[str]:
    """Where a file could stand that makes `path` part of a scenario."""
    return [join(folder, name) for folder in folders_upward(path.rpartition("/")[0])]


def beside(snapshot: Snapshot, suite: Suite, markers: Sequence[str]) -> dict[str, list[str]]:
    """The other files beneath each marker's folder."""

    found = {}
    for marker in markers:
        paths = snapshot.select(exactly(marker.rpartition("/")[0]), suite.exclude)
        found[marker] = [path for path in paths if path != marker and _is_content(path, suite)]
    return found


def _is_content(path: str, suite: Suite) -> bool:
    return not (path == suite.manifest or suite.holds_results(path) or OWN_FOLDER in f"/{path}")


def with_files(
    record: dict[str, Any], marker: str, others: Sequence[str], pins: Mapping[str, str]
) -> dict[str, Any]:
    if FILES in record:
        raise CannotCheck(f"has a field {FILES}, which is kept for the files beside it", marker, 1)
    start = marker.rfind("/") + 1
    return {**record, FILES: {path[start:]: pins[path] for path in others}}
