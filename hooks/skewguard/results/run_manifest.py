"""The run manifest: the file beside a results file in which `run` says what they are of."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from skewguard.base.errors import CannotCheck
from skewguard.config import RUN_MANIFEST_SUFFIX, SHORT_RUN_MANIFEST_SUFFIX
from skewguard.formats import Document, json_file

INSPECT_JSON = rb'\s*\{\s*("version":\s*\d+,\s*)?"status":\s*"\w+",\s*"eval":'
VERSION = 3
CURE = "restore it from git, or remove it with its results and run again"
_ENDING = ("status", "unfinished", "shows_failure")

Setting = Mapping[str, Mapping[str, str]]
"""What all scenarios of a run share: for each group, pins by the name of a file or a field."""


class RunManifest(NamedTuple):
    suite: str | None
    subject: str | None
    corpus_hash: str
    oracle_hash: str
    results_hash: str
    # Version 1 ends here.
    top_up: bool = False
    status: int | None = None  # the harness's; None where `run` did not live to see it
    unfinished: str | None = None  # why
    shows_failure: bool = False  # some file of this run has a failure or an error
    setting: Setting | None = None
    keys: Mapping[str, str] = {}
    # A file that is corpus and results at once changes with each edit, so each row is bound.
    verdicts: Mapping[str, str] | None = None
    carried_over: Sequence[str] = ()  # rows that an earlier run filled
    # Version 2 ends here.
    id: str = ""  # of the run, which may have written several files
    number: int = 0  # higher than that of any run that was stored when it began
    scenarios: int = 0  # in its whole corpus
    adds: bool = False  # its attempts come on top of the others
    command: Sequence[str] | None = None
    side_files: Mapping[str, str] = {}  # the hashes of those that it is read with, by name
    failed: Mapping[str, Sequence[str]] = {}  # the lasting key of each scenario that failed
    failed_earlier: Sequence[Mapping[str, Any]] = ()
    replaced: Mapping[str, Any] | None = None  # counts the attempts of the same system's past runs


def names(results: str) -> tuple[str, str]:
    """The names that the manifest of this file may have. The first that exists counts."""
    return results + SHORT_RUN_MANIFEST_SUFFIX, results + RUN_MANIFEST_SUFFIX


def name_for(results: str, on_disk: str) -> str:
    short, usual = names(results)
    if results.endswith(".eval"):
        return short
    with open(on_disk, "rb") as file:
        is_json_log = results.endswith(".json") and re.match(INSPECT_JSON, file.read(4096))
    return short if is_json_log else usual


def render(manifest: RunManifest) -> bytes:
    values = manifest._asdict()
    values["ending"] = {key: values[key] for key in _ENDING}
    fields = {
        "version": VERSION,
        **{key: values[key] for key in (*_VERSION_1, *_VERSION_2, *_VERSION_3)},
    }
    if manifest.verdicts is None:
        del fields["verdicts"], fields["carried_over"]
    for key in ("keys", "failed"):  # the long ones last
        fields[key] = fields.pop(key)
    return (json.dumps(fields, indent=2) + "\n").encode()


def read(data: bytes, path: str) -> RunManifest:
    try:
        document = json_file.read(data, path)
    except CannotCheck as error:
        raise CannotCheck(f"{error.message}; {CURE}", path, error.line) from None
    fields = document.value
    version = fields.get("version") if isinstance(fields, dict) else None
    if type(version) is not int or version < 1:
        raise CannotCheck(f"is no run manifest; {CURE}", path, 1)
    if version > VERSION:
        raise CannotCheck(f"is of version {version}, which needs a later skewguard", path, 1)
    first = _checked(document, _VERSION_1, path)
    if version == 1:
        return RunManifest(**first)
    later = _checked(document, _VERSION_2, path)
    later |= later.pop("ending") | {"carried_over": later["carried_over"] or ()}
    if version > 2:
        later |= _checked(document, _VERSION_3, path)
    return RunManifest(**first, **later)


_Check = tuple[Callable[[Any], bool], str]


def _checked(document: Document, checks: dict[str, _Check], path: str) -> dict[str, Any]:
    fields = {key: document.value.get(key) for key in checks}
    for key, (is_valid, wanted) in checks.items():
        if not is_valid(fields[key]):
            raise CannotCheck(f"{key!r} must be {wanted}; {CURE}", path, document.line([key]))
    return fields


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_pins(value: Any) -> bool:
    return isinstance(value, dict) and set(map(type, value.values())) <= {str}


def _is_setting(value: Any) -> bool:
    return isinstance(value, dict) and all(map(_is_pins, value.values()))


def _is_ids(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


def _is_ending(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and value.keys() == set(_ENDING)
        and isinstance(value["status"], int | None)
        and isinstance(value["unfinished"], str | None)
        and isinstance(value["shows_failure"], bool)
    )


def _is_failed(value: Any) -> bool:
    return isinstance(value, dict) and all(key and _is_ids(key) for key in value.values())


def _is_earlier(record: Any) -> bool:
    match record:
        case {"subject": str() | None, "conditions": digests, "failures": dict(failures)}:
            return _is_pins(digests) and all(map(_is_failure, failures.values()))
    return False


def _is_failure(failure: Any) -> bool:
    match failure:
        case {"key": str(), "lasting_key": lasting, "attempts": list(attempts)}:
            return (lasting is None or _is_ids(lasting)) and all(map(_is_ids, attempts))
    return False


def _is_replaced(record: Any) -> bool:
    match record:
        case {"conditions": digests, "attempts": int(made), "failures": dict(failures)}:
            return made > 0 and _is_pins(digests) and all(map(_is_counts, failures.values()))
    return False


def _is_counts(failure: Any) -> bool:
    match failure:
        case {"key": str(), "by": dict(by)}:
            return all(map(_is_record, by.values()))
    return False


def _is_record(record: Any) -> bool:
    match record:
        case [int(failed), int(made)]:
            return 0 <= failed <= made
    return False


def _or_null(is_valid: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: value is None or is_valid(value)


_VERSION_1: dict[str, _Check] = {
    "suite": (_or_null(_is_text), "text"),
    "subject": (_or_null(_is_text), "text"),
    "corpus_hash": (_is_text, "a hash"),
    "oracle_hash": (_is_text, "a hash"),
    "results_hash": (_is_text, "a hash"),
}
_VERSION_2: dict[str, _Check] = {
    "top_up": (lambda value: isinstance(value, bool), "true or false"),
    "ending": (_is_ending, "how the harness ended"),
    "setting": (_is_setting, "groups of hashes"),
    "keys": (_is_pins, "a mapping from id to hash"),
    "verdicts": (_or_null(_is_pins), "a mapping from id to hash"),
    "carried_over": (_or_null(_is_ids), "a list of ids"),
}
_VERSION_3: dict[str, _Check] = {
    "id": (_is_text, "text"),
    "number": (lambda value: type(value) is int, "a whole number"),
    "scenarios": (lambda value: type(value) is int, "a whole number"),
    "adds": (lambda value: isinstance(value, bool), "true or false"),
    "command": (_or_null(_is_ids), "a list of arguments"),
    "side_files": (_is_pins, "a mapping from name to hash"),
    "failed": (_is_failed, "a mapping from id to a hash and its fields"),
    "failed_earlier": (
        lambda value: isinstance(value, list) and all(map(_is_earlier, value)),
        "a list of earlier runs' failures",
    ),
    "replaced": (_or_null(_is_replaced), "the counts of earlier runs' attempts"),
}
