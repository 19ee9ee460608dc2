"""What a run manifest says of the results file beside it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

Setting = Mapping[str, Mapping[str, str]]
"""What all scenarios of a run share: for each group, pins by the name of a file or a field."""


class Ending(NamedTuple):
    status: int | None  # None where `run` did not live to see it
    unfinished: str | None = None  # why
    shows_failure: bool = False  # some file of this run has a failure or an error

    @property
    def why_unfinished(self) -> str | None:
        if self.status and not self.unfinished and not self.shows_failure:
            return f"the harness exited with {self.status}, and nothing that it wrote shows why"
        return self.unfinished


class Binding(NamedTuple):
    suite: str | None
    subject: str | None
    corpus_hash: str
    oracle_hash: str
    results_hash: str
    # Version 1 ends here.
    top_up: bool = False
    ending: Ending | None = None
    setting: Setting | None = None
    keys: Mapping[str, str] = {}
    # A file that is corpus and results at once changes with each edit, so each row is bound.
    verdicts: Mapping[str, str] | None = None
    carried_over: Sequence[str] = ()  # rows that an earlier run filled
