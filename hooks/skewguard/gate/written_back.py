"""A file that is corpus and results at once, because the harness writes its verdicts into it."""

from skewguard.base import dotted, hashing
from skewguard.config import Shape
from skewguard.lockstep.scenarios import ScenarioFile


def verdict_hashes(data: bytes, path: str, shape: Shape) -> dict[str, str]:
    """By scenario: a hash of the fields that its pin leaves out."""
    hashes = {}
    for id_, record, _ in ScenarioFile(data, path, shape).records():
        written = {field: dotted.get(record, field) for field in shape.ignore}
        filled = {field: value for field, value in written.items() if value not in (None, "")}
        hashes[id_] = hashing.pin(hashing.canon(filled))[:16]
    return hashes
