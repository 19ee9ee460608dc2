"""One side of a change. Before adoption it has no suites and no opt-outs."""

from skewguard.base.patterns import any_match
from skewguard.config import PRE_COMMIT_CONFIG, Config
from skewguard.config.context import Context
from skewguard.gate import setting
from skewguard.lockstep.suite_state import SuiteState
from skewguard.optouts.opt_out_state import OptOutState
from skewguard.repo.snapshot import Snapshot


class Version:
    def __init__(self, context: Context, snapshot: Snapshot) -> None:
        found = context.find_config(snapshot)
        if found and context.chosen not in (None, found.folder):
            found = None  # one further up, which has its own turn
        self.snapshot = snapshot
        self.is_adopted = found is not None
        self.config = found or Config(context.here, ())
        self.states = {
            suite.name: SuiteState(snapshot, self.config, suite, context.cache)
            for suite in filter(context.wants, self.config.suites)
        }
        opt_outs = OptOutState(context, snapshot, self.config)
        self.steps = opt_outs.steps if found else []
        self.waivers = opt_outs.waivers
        self.owners = opt_outs.owners

    def is_guarded(self, path: str) -> bool:
        """Whether it is a results file, a subject's file, or says what is guarded and by whom."""
        suites = [state.suite for state in self.states.values()]
        if any(suite.holds_results(path) for suite in suites):
            return True
        subject_files = [pattern for suite in suites for pattern in suite.subject_files or ()]
        is_policy = path in (self.config.path, PRE_COMMIT_CONFIG, self.owners.path)
        return is_policy or any_match(subject_files, path)

    @property
    def manifest_fields(self) -> dict[str, object]:
        """By each manifest's path, what it holds for all its scenarios."""
        return {
            s.suite.manifest: setting.of_manifest(s.oracle_fields) for s in self.states.values()
        }

    @property
    def guarded_paths(self) -> list[str]:
        config = self.config
        manifests = [suite.manifest for suite in config.suites]
        return [config.waivers_path, config.path, *manifests, PRE_COMMIT_CONFIG, self.owners.path]
