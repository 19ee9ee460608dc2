"""Settings that a harness's results need, asked for at once as a `gate:` block to paste."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import relative
from skewguard.base.wording import json_text
from skewguard.config import Gate
from skewguard.gate.bad_results import BadResult
from skewguard.gate.meanings import Ids
from skewguard.lockstep.scenario_ids import id_text

Fields = dict[str, Any]

_FIELD_NAME = re.compile(r"[\w.-]{1,80}")  # any other key may be scenario text


class Need(NamedTuple):
    why: str
    settings: Fields  # fields of a `Gate`


class Unmet(Exception):
    def __init__(self, needs: Sequence[Need]) -> None:
        self._needs = needs

    def at(self, path: str, gate: Gate, config_folder: str) -> CannotCheck:
        for need in self._needs:
            gate = gate._replace(**need.settings)
        why = "; ".join(need.why for need in self._needs)
        return CannotCheck(f"{why}. Give the suite this block: {_block(gate, config_folder)}", path)


def ask(*needs: Need | None) -> None:
    if unmet := [need for need in needs if need]:
        raise Unmet(unmet)


def _block(gate: Gate, config_folder: str) -> str:
    """With all that is set already, so that pasting it drops no threshold."""
    unset = Gate()._asdict()
    settings = {key: value for key, value in gate._asdict().items() if value != unset[key]}
    if gate.results:
        settings["results"] = [
            relative(pattern.path, config_folder) or "." for pattern in gate.results
        ]
    if gate.pass_when:
        settings["pass_when"] = " ".join(gate.pass_when)
    return f"gate: {{{', '.join(f'{key}: {json_text(v)}' for key, v in settings.items())}}}"


def id_field(rows: Sequence[Fields], within: Sequence[str], ids: Ids, cure: str) -> Need:
    """Where the ids are. `within` leaves out a row's position, which a numeric id may equal."""
    named = defaultdict(list)
    for row in rows:
        for path, text in _values((key, row.get(key)) for key in within):
            if ids.knows(text):
                named[path].append(text)
    likely = [
        path
        for path, known in named.items()
        if 2 * len(known) > len(rows) and all(ids.find(row, [(path,)]) for row in rows)
    ]
    if not likely:
        raise BadResult(f"{ids.absent()}, or {cure}")
    best = max(likely, key=lambda path: len(set(named[path])))
    return Need(f"the scenario ids seem to be in {best}", {"id": (best,)})


def _values(items: Iterable[tuple[Any, Any]], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each value that could be an id, after its dotted path."""
    for key, value in items:
        path = f"{prefix}{key}"
        if isinstance(value, dict | list):
            parts = value.items() if isinstance(value, dict) else enumerate(value)
            yield from _values(parts, f"{path}.")
        elif _FIELD_NAME.fullmatch(path) and (text := id_text(value)):
            yield path, text
