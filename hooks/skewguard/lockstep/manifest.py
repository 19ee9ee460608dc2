"""The oracle manifest: an expectation and a pin for each scenario."""

from typing import Any, NamedTuple

from skewguard.base import hashing

# The pin of an entry that both sides of a merge changed. It matches no scenario.
CONTESTED = "conflict"

Entry = dict[str, Any]


def is_blank(expected: Any) -> bool:
    if isinstance(expected, str):
        return not expected.strip()
    return expected is None or expected in ([], {})


def expectation(entry: Entry) -> Any:
    """`expected`, or in a team's own manifest whatever is not skewguard's."""
    if "expected" in entry:
        return entry["expected"]
    own = ("severity", "required", "scenario_hash")
    return {key: value for key, value in entry.items() if key not in own}


class Manifest(NamedTuple):
    path: str
    fields: dict[str, Any]

    @property
    def entries(self) -> dict[str, Entry]:
        entries: dict[str, Entry] = self.fields["expectations"]
        return entries

    @property
    def files(self) -> dict[str, str]:
        return self.fields.get("files") or {}

    @property
    def declared_hash(self) -> str | None:
        return self.fields.get("corpus_hash") or None

    @property
    def algorithm(self) -> str:
        return hashing.algorithm_of(self.declared_hash)

    @property
    def states_expectations(self) -> bool:
        """False for a team's own manifest, whose entries say it in fields of their own."""
        return not self.entries or any("expected" in entry for entry in self.entries.values())

    def declares(self, corpus_hash: str) -> bool:
        return hashing.normalised(self.declared_hash or "") == corpus_hash
