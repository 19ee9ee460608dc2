"""Reads the oracle manifest."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from skewguard import formats
from skewguard.base import hashing
from skewguard.base.errors import CannotCheck, suggestion
from skewguard.formats import Document, Trail
from skewguard.lockstep.manifest import Manifest


class ManifestFile(NamedTuple):
    manifest: Manifest
    document: Document
    data: bytes

    def line_of(self, scenario: str | None) -> int | None:
        """The line of a scenario's entry, or else of the declared hash."""
        if scenario:
            return self.document.line(("expectations", scenario))
        return self.document.line(("corpus_hash",))


def read(data: bytes, path: str) -> ManifestFile:
    try:
        document = formats.read_document(data, path)
    except CannotCheck:
        if line := formats.conflict_line(data):
            raise CannotCheck("has a merge conflict; run: skewguard sync", path, line) from None
        raise
    for problem, trail in problems(document.value):
        raise CannotCheck(problem, path, document.line(trail))
    return ManifestFile(Manifest(path, document.value), document, data)


def problems(fields: Any) -> Iterator[tuple[str, Trail]]:
    """What is wrong, and where."""
    if not isinstance(fields, dict):
        yield "is no manifest: it has no 'expectations'", ()
    elif "expectations" not in fields:
        yield f"is no manifest: it has no 'expectations'{suggestion('expectations', fields)}", ()
    elif not isinstance(fields["expectations"], dict):
        yield "'expectations' must be a mapping from id to entry", ("expectations",)
    else:
        for id_, entry in fields["expectations"].items():
            if problem := _entry_problem(entry):
                yield f"the entry {id_!r}: {problem}", ("expectations", id_)
        if not _are_pins(fields.get("files") or {}):
            yield "'files' must be a mapping from path to hex digest", ("files",)
        if problem := _hash_problem(fields.get("corpus_hash")):
            yield problem, ("corpus_hash",)


def _entry_problem(entry: Any) -> str | None:
    if type(entry) is not dict:
        return "it must be a mapping"
    if type(entry.get("required", False)) is not bool:
        return "'required' must be true or false, without quotes"
    if type(entry.get("scenario_hash") or "") is not str:
        return "'scenario_hash' must be text"
    if type(entry.get("severity")) in (dict, list):
        return "'severity' must be one label"
    return None


def _are_pins(files: Any) -> bool:
    return isinstance(files, dict) and all(isinstance(pin, str) for pin in files.values())


def _hash_problem(declared: Any) -> str | None:
    if not isinstance(declared, str | None):
        return "'corpus_hash' must be text"
    try:
        hashing.algorithm_of(declared)
    except ValueError as unknown:
        return f"corpus_hash: {unknown}"
    return None
