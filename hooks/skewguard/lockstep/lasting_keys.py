"""A key of a scenario that a note does not change, by which a failure and its waiver are known."""

from collections.abc import Collection, Mapping, Sequence

from skewguard.base import dotted, hashing
from skewguard.lockstep.suite_state import SuiteState

_NOTES = ("severity", "required", "scenario_hash")  # fields of an entry that change no answer


def lasting_keys(
    state: SuiteState, ids: Collection[str], like: Mapping[str, Sequence[str]] = {}
) -> dict[str, list[str]]:
    """For each scenario a hash without its severity, and the fields of its entry that are in it.

    `like` are earlier lasting keys, whose fields are taken in place of all that the entry has now.
    """
    keys, entries = {}, state.oracle_fields["expectations"]
    for id_, record in state.records_of(ids).items():
        entry = entries.get(id_, {})
        fields = like[id_][1:] if id_ in like else sorted(entry.keys() - _NOTES)
        scenario = dotted.without(record, filter(None, [state.suite.shape.severity]))
        keys[id_] = [hashing.digest([scenario, [entry.get(name) for name in fields]]), *fields]
    return keys
