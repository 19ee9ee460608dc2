"""Reads the oracle manifest."""

import re
from typing import Any

from skewguard import formats
from skewguard.base import hashing
from skewguard.base.errors import CannotCheck, suggestion
from skewguard.formats import Document
from skewguard.lockstep.manifest import Manifest


def read(data: bytes, path: str) -> tuple[Manifest, Document]:
    try:
        document = formats.read_document(data, path)
    except CannotCheck:
        if line := formats.conflict_line(data):
            raise CannotCheck("has a merge conflict; run: skewguard sync", path, line) from None
        raise
    fields = document.value

    def error(problem: str, *trail: str) -> CannotCheck:
        return CannotCheck(problem, path, document.line(trail))

    if not isinstance(fields, dict) or "expectations" not in fields:
        hint = suggestion("expectations", fields) if isinstance(fields, dict) else ""
        raise error(f"is no manifest: it has no 'expectations'{hint}")
    if not isinstance(fields["expectations"], dict):
        raise error("'expectations' must be a mapping from id to entry", "expectations")
    for scenario_id, entry in fields["expectations"].items():
        if problem := _entry_problem(entry):
            raise error(f"the entry {scenario_id!r}: {problem}", "expectations", scenario_id)
    files = fields.get("files") or {}
    if not isinstance(files, dict) or not all(isinstance(pin, str) for pin in files.values()):
        raise error("'files' must be a mapping from path to hex digest", "files")
    declared = fields.get("corpus_hash")
    if not isinstance(declared, str | None):
        raise error("'corpus_hash' must be text", "corpus_hash")
    try:
        hashing.algorithm_of(declared)
    except ValueError as unknown:
        raise error(f"corpus_hash: {unknown}", "corpus_hash") from None
    return Manifest(path, fields), document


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


def timestamps(manifest: Manifest) -> list[str]:
    """Dotted paths of the team's fields that look like the time of a build."""

    def search(mapping: dict[str, Any], prefix: str) -> list[str]:
        found = []
        for key, value in mapping.items():
            if isinstance(value, dict):
                found += search(value, f"{prefix}{key}.")
            elif re.match(r"\d{4}-\d\d-\d\d", str(value)) or (
                re.search(r"_at$|At$|time|date", key) and isinstance(value, int | float)
            ):
                found.append(prefix + key)
        return found

    return search({k: v for k, v in manifest.fields.items() if k != "expectations"}, "")
