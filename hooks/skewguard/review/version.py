"""One side of a change. Before adoption it has no suites and no opt-outs."""

from skewguard.config import PRE_COMMIT_CONFIG, Config
from skewguard.config.context import Context
from skewguard.lockstep.suite_state import SuiteState
from skewguard.optouts.opt_out_state import OptOutState
from skewguard.repo.snapshot import Snapshot
from skewguard.review.differences import NOTHING, Side


class Version:
    def __init__(self, context: Context, snapshot: Snapshot) -> None:
        found = context.find_config(snapshot)
        self.snapshot = snapshot
        self.is_adopted = found is not None
        self.config = found or Config(context.repo.prefix, ())
        self.states = {
            suite.name: SuiteState(snapshot, self.config, suite, context.cache)
            for suite in filter(context.wants, self.config.suites)
        }
        opt_outs = OptOutState(context, snapshot, self.config)
        self.steps = opt_outs.steps if found else []
        self.waivers = opt_outs.waivers
        self.owners = opt_outs.owners

    def side(self, suite: str) -> Side:
        state = self.states.get(suite)
        if state is None:
            return NOTHING
        return Side(state.corpus, state.manifest, state.oracle_files)

    @property
    def guarded_paths(self) -> list[str]:
        config = self.config
        manifests = [suite.manifest for suite in config.suites]
        return [config.waivers_path, config.path, *manifests, PRE_COMMIT_CONFIG, self.owners.path]
