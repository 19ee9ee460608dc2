"""The pipelines, waivers and code owners of one snapshot."""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from skewguard.base.findings import Finding
from skewguard.base.patterns import exactly
from skewguard.base.report import Advice
from skewguard.base.wording import LISTED
from skewguard.config import Config
from skewguard.config.context import Context
from skewguard.optouts import codeowners, pipelines, unwaived, waivers_file
from skewguard.optouts.steps import Step
from skewguard.optouts.waivers import WAIVABLE, Waiver
from skewguard.repo.changes import Change
from skewguard.repo.snapshot import Snapshot

BINDING = "Only branch protection that requires a code owner's review makes that review binding."


def today() -> str:
    return time.strftime("%Y-%m-%d", time.gmtime())


class OptOuts:
    def __init__(
        self, context: Context, snapshot: Snapshot, config: Config, date: str | None = None
    ) -> None:
        self._context = context
        self._snapshot = snapshot
        self._config = config
        self._date = date or today()

    @cached_property
    def commands(self) -> list[Step]:
        return pipelines.load(self._snapshot, self._config, self._context.cache)

    @cached_property
    def waivers(self) -> list[Waiver]:
        return waivers_file.load(self._snapshot, self._config, self._context.cache)

    @cached_property
    def owners(self) -> codeowners.CodeOwners:
        return codeowners.CodeOwners(self._snapshot)

    @cached_property
    def review(self) -> unwaived.Review:
        return unwaived.review(self.commands, self.waivers, self._date)

    @property
    def reviewers(self) -> tuple[str, ...]:
        return self.owners.of(self._config.waivers_path)

    def unowned(self, also: Iterable[str] = (), rule: str = "unowned-waivers") -> list[Finding]:
        paths = [self._config.waivers_path, self._config.path, self.owners.path, *also]
        return unwaived.unowned(paths, self.owners.path, self.owners.of, rule)

    def findings(self) -> list[Finding]:
        config, review = self._config, self.review
        found = []
        if review.unwaived or review.expired or review.unmatched:
            found = unwaived.check(review, config, self.reviewers, self._context.fixes(config))
        if self.waivers or config.pipelines.exclude or config.pipelines.commands is not None:
            found += self.unowned()
        return found

    def advice(self, findings: Sequence[Finding]) -> Iterator[Advice]:
        def fixes(*rules: str) -> list[str]:
            return list(dict.fromkeys(f.fix or "" for f in findings if f.rule in rules))[
                : LISTED * 4
            ]

        if waive := fixes(*WAIVABLE):
            who = " ".join(self.reviewers) or "the code owners (CODEOWNERS names none yet)"
            cures = "; ".join(unwaived.CURES[rule] for rule in WAIVABLE if fixes(rule))
            yield Advice(f"{cures.capitalize()}. Or ask {who} to review a waiver:", waive)
        if stale := fixes("stale-waiver"):
            yield Advice("Renew or drop the stale waivers:", stale)
        if unowned := fixes("unowned-waivers"):
            yield Advice(f"Give them an owner. {BINDING}", unowned)

    def are_touched_by(self, change: Change) -> bool:
        config = self._config
        settings = {config.path, config.waivers_path, *codeowners.FILES}
        paths = pipelines.outside_suites(sorted(change.paths), config)
        if settings.intersection(change.paths) or any(
            pipelines.is_named_pipeline(p, config) for p in paths
        ):
            return True
        if any(
            pattern.may_reach(link) for link in change.links for pattern in map(exactly, settings)
        ):
            return True
        if not paths:
            return False
        # Any file may be a script without an extension, or hold a command's arguments.
        read = {name for c in self.commands for name in (c.path, *c.argument_files)}
        read.update(waiver.path for waiver in self.waivers)
        return any(path in read or path.rpartition("/")[2] in read for path in paths)
