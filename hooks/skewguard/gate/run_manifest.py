"""The run manifest: the file beside a results file in which `run` records its binding."""

import json
import re
from collections.abc import Callable
from typing import Any

from skewguard.base.errors import CannotCheck
from skewguard.config import RUN_MANIFEST_SUFFIX, SHORT_RUN_MANIFEST_SUFFIX
from skewguard.formats import Document, json_file
from skewguard.gate.binding import Binding, Ending

_INSPECT_JSON = rb'\s*\{\s*("version":\s*\d+,\s*)?"status":\s*"\w+",\s*"eval":'
VERSION = 2
CURE = "restore it from git, or remove it with its results and run again"


def names(results: str) -> tuple[str, str]:
    """The names that the manifest of this file may have. The first that exists counts."""
    return results + SHORT_RUN_MANIFEST_SUFFIX, results + RUN_MANIFEST_SUFFIX


def name_for(results: str, on_disk: str) -> str:
    short, usual = names(results)
    if results.endswith(".eval"):
        return short
    with open(on_disk, "rb") as file:
        is_json_log = results.endswith(".json") and re.match(_INSPECT_JSON, file.read(4096))
    return short if is_json_log else usual


def render(binding: Binding) -> bytes:
    fields = {"version": VERSION, **binding._asdict()}
    fields["ending"] = binding.ending and binding.ending._asdict()
    if binding.verdicts is None:
        del fields["verdicts"], fields["carried_over"]
    return (json.dumps(fields, indent=2) + "\n").encode()


def read(data: bytes, path: str) -> Binding:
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
        return Binding(**first)
    later = _checked(document, _VERSION_2, path)
    later |= {"ending": Ending(**later["ending"]), "carried_over": later["carried_over"] or ()}
    return Binding(**first, **later)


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
        and value.keys() == set(Ending._fields)
        and isinstance(value["status"], int | None)
        and isinstance(value["unfinished"], str | None)
        and isinstance(value["shows_failure"], bool)
    )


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
    "setting": (_is_setting, "groups of pins"),
    "keys": (_is_pins, "a mapping from id to key"),
    "verdicts": (_or_null(_is_pins), "a mapping from id to hash"),
    "carried_over": (_or_null(_is_ids), "a list of ids"),
}
