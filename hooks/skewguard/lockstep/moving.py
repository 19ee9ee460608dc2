"""Which entries `sync` moves to another id: those that the user names, and those that it finds."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from skewguard.base.errors import CannotCheck
from skewguard.config.context import Context
from skewguard.lockstep import renames, sync_fix
from skewguard.lockstep.manifest import Manifest, is_blank
from skewguard.lockstep.renames import Records
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo.stored import Commit


def asked(state: SuiteState, pairs: Sequence[Sequence[str]]) -> dict[str, str]:
    entries, pins, path = state.manifest.entries, state.corpus.pins, state.suite.manifest
    moves: dict[str, str] = {}
    for old, new in pairs:
        if old in pins:
            raise CannotCheck(f"--rename: {old!r} is still in the corpus")
        if new not in pins:
            raise CannotCheck(f"--rename: {new!r} is no scenario of the corpus")
        if old in moves or new in moves.values():
            raise CannotCheck(f"--rename: {old!r} or {new!r} is given twice")
        if new in entries and not is_blank(entries[new].get("expected", "the team's own")):
            raise CannotCheck(f"--rename: {new!r} has an expectation already", path)
        moves[old] = new
    return moves


def found(context: Context, state: SuiteState, taken: Collection[str]) -> dict[str, str]:
    """`taken` are old and new ids that are settled."""
    corpus, manifest, shape = state.corpus, state.manifest, state.suite.shape
    gone = manifest.entries.keys() - corpus.pins.keys() - set(taken)
    if not gone:
        return {}
    lacking = {
        *sync_fix.awaiting(corpus, manifest),
        *(corpus.pins.keys() - manifest.entries.keys()),
    }
    new = state.records_of(lacking - set(taken))
    if not new:
        return {}
    old = as_pinned(context, state, manifest, gone)
    moves = renames.between(old, new, shape)
    pins = {id_: manifest.entries[id_].get("scenario_hash") or "" for id_ in gone - old.keys()}
    moved_to = set(moves.values())
    return moves | renames.by_pins(pins, {i: new[i] for i in new if i not in moved_to}, shape)


def as_pinned(context: Context, state: SuiteState, manifest: Manifest, ids: set[str]) -> Records:
    """These scenarios as the manifest pins them: in HEAD, or when the manifest last changed."""
    repo, entries = context.repo, manifest.entries
    ids = ids & entries.keys()
    last = repo.attempt("log", "-1", "--format=%H", "--", state.suite.manifest)
    for commit in filter(None, dict.fromkeys([repo.commit("HEAD"), last])):
        then = SuiteState(Commit(repo, commit), state.config, state.suite, context.cache)
        with suppress(CannotCheck):
            pins = then.corpus.pins
            held = {
                i for i in ids & pins.keys() if entries[i].get("scenario_hash") in (None, pins[i])
            }
            if held:
                return then.records_of(held)
    return {}
