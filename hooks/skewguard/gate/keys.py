"""A scenario's key: a hash of its pin and its manifest entry. Frozen, as run manifests store it.

Its two halves are apart, so that a key that differs can say which of the two changed.
"""

from collections.abc import Mapping

from skewguard.base import hashing
from skewguard.lockstep.manifest import Entry

_HALF = 16  # hex digits


def of(pins: Mapping[str, str], entries: Mapping[str, Entry]) -> dict[str, str]:
    keys = {}
    digests: dict[str, str] = {}  # most entries are alike, and hashing one takes four times as long
    for id_, pin in pins.items():
        entry = dict(entries.get(id_, ()))
        entry.pop("scenario_hash", None)  # the pin stands for it, whether or not it is written
        text = repr(entry)
        if text not in digests:
            digests[text] = hashing.pin(hashing.canon(entry))[:_HALF]
        keys[id_] = pin[:_HALF] + digests[text]
    return keys


def change(old: str, new: str) -> str:
    if old[:_HALF] != new[:_HALF]:
        return "the scenario changed"
    return "its entry in the manifest changed"
