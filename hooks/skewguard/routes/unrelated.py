"""Lets most commits through without parsing the index or importing any rule."""

from collections.abc import Sequence

from skewguard.base.patterns import folders_upward
from skewguard.base.report import Report
from skewguard.config import Config, config_file
from skewguard.config.context import Context
from skewguard.lockstep import inputs as lockstep_inputs
from skewguard.optouts import inputs as opt_out_inputs
from skewguard.repo.changes import Change
from skewguard.repo.snapshot import Snapshot
from skewguard.repo.stored import Index


def nothing_changed(snapshot: Snapshot) -> Report:
    return Report(f"Nothing that skewguard guards has changed in {snapshot.name}.")


def to_the_nearest_config(context: Context, index: Index, change: Change) -> bool:
    """True only where that is sure. Otherwise the whole index must tell."""
    narrow = _narrowed(index, folders_upward(context.here))
    config = context.find_config(narrow) if narrow else None
    return bool(narrow and config and _is_unrelated(context, narrow, config, change))


def to_every_config(context: Context, index: Index, change: Change) -> bool:
    narrow = _narrowed(index, [])
    if not narrow or config_file.folders_among(change.paths):
        return False
    configs = [context.config_in(narrow, folder) for folder in config_file.all_folders(narrow)]
    return all(_is_unrelated(context, narrow, config, change) for config in configs)


def _narrowed(index: Index, folders: Sequence[str]) -> Index | None:
    """To each `.skewguard/`. None where a link may stand for one, or for one of `folders`."""
    narrow = index.narrowed(".skewguard/")
    if any(link in folders or ".skewguard" in link for link in narrow.listing.links):
        return None
    return narrow


def _is_unrelated(context: Context, narrow: Index, config: Config, change: Change) -> bool:
    for suite in context.suites(config):
        # Only the whole index knows which folders are scenarios.
        is_near = suite.shape.per_folder and any(p.among(sorted(change.paths)) for p in suite.paths)
        if is_near or any(map(suite.holds_results, change.paths)):
            return False
        if lockstep_inputs.are_touched(narrow, config, suite, change):
            return False
    return not opt_out_inputs.may_be_touched(narrow, config, change, context.cache)
