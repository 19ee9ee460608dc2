"""Which scenarios and pinned files a user means by the names given to `sync`."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from skewguard.base.errors import CannotCheck, suggestion
from skewguard.base.patterns import exactly, join
from skewguard.base.wording import some
from skewguard.config.context import Context
from skewguard.lockstep.suite_state import SuiteState

_MOST_SUGGESTED = 2000  # ids to compare with a misspelt one


class Named:
    """What was named in one suite."""

    def __init__(self, state: SuiteState) -> None:
        self.state = state
        self.ids: set[str] = set()
        self.by_id: set[str] = set()  # those that were named themselves, and not by their file
        self.files: set[str] = set()
        self.renames: list[Sequence[str]] = []  # each an old id and a new one

    def knows(self, id_: str) -> bool:
        return id_ in self.state.corpus.pins or id_ in self.state.manifest.entries

    def take_all_under(self, path: str) -> bool:
        """False if the suite has nothing there."""
        found = exactly(path).among(self._paths)
        for file in found:
            self.ids.update(self._ids_by_path.get(file, ()))
            if file in self._pinned_by_path:
                self.files.add(self._pinned_by_path[file])
        return bool(found)

    @cached_property
    def _ids_by_path(self) -> dict[str, list[str]]:
        ids = defaultdict(list)
        for id_, path in self.state.corpus.paths.items():
            ids[path].append(id_)
        return ids

    @cached_property
    def _pinned_by_path(self) -> dict[str, str]:
        files = {*self.state.corpus.files, *self.state.manifest.files}
        return {join(self.state.config.folder, file): file for file in files}

    @cached_property
    def _paths(self) -> list[str]:
        return sorted({*self._ids_by_path, *self._pinned_by_path})


def resolve(
    context: Context,
    states: Sequence[SuiteState],
    names: Sequence[str],
    renames: Sequence[Sequence[str]],
) -> list[Named]:
    suites = [Named(state) for state in states]
    for old, new in renames:
        holder = _holder(suites, old)
        if holder is None:
            raise CannotCheck(f"--rename: the manifest has no entry {old!r}")
        holder.renames.append((old, new))
        holder.by_id.add(new)
    for name in names:
        if not _take_as_id(suites, name) and not _take_as_path(context, suites, name):
            ids = [id_ for state in states for id_ in state.corpus.pins]
            hint = suggestion(name, ids[:_MOST_SUGGESTED])
            raise CannotCheck(
                f"{name!r} is no scenario id, and no file or folder of the corpus{hint}"
            )
    return suites


def _take_as_id(suites: Sequence[Named], name: str) -> bool:
    if holder := _holder(suites, name):
        holder.ids.add(name)
        holder.by_id.add(name)
    return holder is not None


def _holder(suites: Sequence[Named], id_: str) -> Named | None:
    holders = [suite for suite in suites if suite.knows(id_)]
    if len(holders) > 1:
        names = some([holder.state.suite.name for holder in holders])
        raise CannotCheck(f"{id_!r} is a scenario of more than one suite; pass --suite: {names}")
    return next(iter(holders), None)


def _take_as_path(context: Context, suites: Sequence[Named], name: str) -> bool:
    for path in context.candidate_paths(name, suites[0].state.config):
        taken = [suite.take_all_under(path) for suite in suites]
        if any(taken):
            return True
    return False
