"""Between which commits of a range skew stood."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from skewguard.base.wording import count
from skewguard.repo.history import Revision


@dataclass
class SkewPeriod:
    """Commits that are skewed one after another."""

    began: Revision
    began_before_range: bool
    ended: Revision | None = None
    commits: list[str] = field(default_factory=list)

    def rows(self) -> Iterator[tuple[str, ...]]:
        yield _row("began before" if self.began_before_range else "began at", self.began)
        length = count(len(self.commits), "commit")
        if self.ended:
            yield _row(f"ended after {length}, at", self.ended)
        else:
            yield f"has not ended after {length}", "", "", ""

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "began": self.began.id, "ended": self.ended and self.ended.id}


def _row(what: str, revision: Revision) -> tuple[str, ...]:
    return what, revision.id[:10], revision.date, revision.subject[:60]


def find(revisions: Sequence[Revision], is_skewed: Callable[[str], bool]) -> list[SkewPeriod]:
    """`revisions` have parents before children. `is_skewed` is also asked of their parents."""
    periods: list[SkewPeriod] = []
    period_at: dict[str, SkewPeriod] = {}
    for revision in revisions:
        running = [period_at[parent] for parent in revision.parents if parent in period_at]
        if not is_skewed(revision.id):
            for period in running:
                period.ended = period.ended or revision
            continue
        if running:
            period = running[0]
        else:
            period = SkewPeriod(revision, any(map(is_skewed, revision.parents)))
            periods.append(period)
        period.commits.append(revision.id)
        period.ended = None
        period_at[revision.id] = period
    return periods
