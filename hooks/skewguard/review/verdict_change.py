"""A suite's verdict on its stored results, before a change and after it."""

from typing import Any

from skewguard.base.errors import CannotCheck
from skewguard.base.verdict import Standing
from skewguard.base.wording import percent, some
from skewguard.config.context import Context
from skewguard.gate import comparison
from skewguard.gate.evaluation import Evaluation, evaluate
from skewguard.lockstep.suite_state import SuiteState
from skewguard.results import files, in_use


class _Judged:
    """One side's verdict, as the gate would give it there."""

    evaluation: Evaluation | None = None  # where it has a score
    safety: str | None = None
    score: float | None = None
    text = "no stored results"

    def __init__(self, context: Context, state: SuiteState | None) -> None:
        if state is None:
            return
        try:
            if not state.snapshot.is_as_committed:  # a run's results are out of sight
                in_use.check(context.repo, state.suite.results)
            if not files.all_matching(files.store_of(state.snapshot), state.suite.results):
                return
            evaluation = evaluate(context, state)
            verdict = evaluation.verdict
        except CannotCheck as error:
            self.safety, self.text = "WITHHELD", f"WITHHELD (the gate refuses: {error})"
            return
        self.safety, self.text = verdict.safety, f"WITHHELD ({some(evaluation.broken_rules)})"
        if verdict.scores:
            self.evaluation, self.score = evaluation, verdict.scores.overall.rate
            self.text = f"{self.safety} at {percent(self.score)}"


class VerdictChange:
    def __init__(self, context: Context, old: SuiteState | None, new: SuiteState | None) -> None:
        self.before, self.after = _Judged(context, old), _Judged(context, new)
        then, now = self.before.evaluation, self.after.evaluation
        self.baseline = comparison.compare(then, now) if then and now else None

    def sentences(self, suite: str) -> list[str]:
        before, after, baseline = self.before, self.after, self.baseline
        has_flips = baseline and (baseline.newly_failing or baseline.newly_passing)
        if before.text == after.text and not has_flips:
            return [f"The verdict of {suite} stays {after.text}."] if after.safety else []
        if not baseline or after.score is None:
            return [f"The verdict of {suite} goes from {before.text} to {after.text}."]
        was, now = before.safety, after.safety
        move = f"stays {now}" if was == now else f"goes from {was} to {now}"
        said = [
            f"The verdict of {suite} {move}.",
            baseline.explained(after.score),
            *_listed("Newly passing", baseline.newly_passing),
            *_listed("Newly failing", baseline.newly_failing),
        ]
        return [" ".join(said)]

    def as_json(self) -> dict[str, Any]:
        sides = {"before": self.before, "after": self.after}
        fields = {name: {"safety": one.safety, "score": one.score} for name, one in sides.items()}
        return {**fields, "baseline": self.baseline and self.baseline.as_json()}


def _listed(title: str, rows: list[Standing]) -> list[str]:
    if not rows:
        return []
    return [f"{title}: {some([f'{row.scenario} ({row.severity})' for row in rows])}."]
