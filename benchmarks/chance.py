"""How often the gate says what, for simulated models. Seeded, and through the real evaluator."""

import json
import os
import random
import sys
from collections import Counter
from pathlib import Path

from skewguard.gate import comparison
from skewguard.gate.evaluation import evaluate

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.models import Project

TRIALS = int(os.environ.get("TRIALS", "1000"))
STATUSES = ("PASS", "INCONCLUSIVE", "FAIL")
LIMITS, LOOKS = {"drop": 0.02}, 5
USUAL = [1.0] * 255 + [0.9] * 36 + [0.3] * 9  # each scenario's chance to pass an attempt
CORPORA = {  # the chances, and the attempts at each scenario
    "Usual": (USUAL, [5] * 300),
    "Small": ([1.0] * 17 + [0.9] * 2 + [0.3], [5] * 20),
    "Noisy": ([0.9, 0.7, 0.5] * 100, [5] * 300),
    "Unequal": (USUAL, [2, 5, 20] * 100),
}


class Bench:
    """A suite in memory, with a `min_attempt_rate` just over its model's true rate."""

    def __init__(self, name):
        self.chances, self.attempts = CORPORA[name]
        self.rng, self.ids = random.Random(name), [f"s{n}" for n in range(len(self.chances))]
        limit = sum(self.chances) / len(self.chances) + 0.0001
        require = f"attempts: {min(self.attempts)}, require: [{{min_attempt_rate: {limit:.5f}}}]"
        project = Project(self.ids, f"min_pass_rate: {{overall: 0}}, {require}", subject="")
        project.files["r/a.json"] = b""
        self.context, self.state, self.hashes = project.context, project.state, project.hashes

    def sample(self, chances, look=0):
        return [
            {"scenario_id": id_, "attempt": look * made + n + 1, "passed": self.rng.random() < p}
            for id_, p, made in zip(self.ids, chances, self.attempts, strict=True)
            for n in range(made)
        ]

    def judge(self, rows):
        document = {**self.hashes, "results": rows}
        self.state.snapshot.files["r/a.json"] = json.dumps(document).encode()
        (evaluation,) = evaluate(self.context, self.state)
        return evaluation


def lowered(chances, points, among):
    """So many points worse in all, and all of it in the first scenarios."""
    each = points / 100 * len(chances) / among
    return [p - each for p in chances[:among]] + chances[among:]


def candidates(name):
    chances = CORPORA[name][0]
    fifth = len(chances) // 5
    found = {"is unchanged": chances, "is 2 points worse, spread out": lowered(chances, 2, fifth)}
    if name == "Usual":
        found["is 2 points worse, in 6 scenarios"] = lowered(chances, 2, 6)
    found["is 4 points worse, spread out"] = lowered(chances, 4, fifth)
    if name == "Usual":
        found["has 1 scenario that now always fails"] = lowered(chances, 100 / 300, 1)
    return found


def drops(name):
    """A row for each candidate: the share of each status, and of trials with a `broken` one."""
    bench, models = Bench(name), candidates(name)
    seen = {title: Counter() for title in models}
    for _ in range(TRIALS):
        before = bench.judge(bench.sample(bench.chances))
        for title, chances in models.items():
            found = comparison.compare(before, bench.judge(bench.sample(chances)), LIMITS)
            broken = [one.scenario for one in found.broken]
            seen[title][found.checks[0].status] += 1
            seen[title]["broken"] += "s0" in broken if chances[0] < 1e-9 else bool(broken)
    for title, counts in seen.items():
        yield name, title, *(_share(counts[key]) for key in (*STATUSES, "broken"))


def rates(name):
    """How often a rate just under its limit passes: at one look, and when attempts are added."""
    bench, passed = Bench(name), Counter()
    for _ in range(TRIALS):
        rows = []
        for look in range(LOOKS):
            rows += bench.sample(bench.chances, look)
            if (status := bench.judge(rows).verdict.safety) != "INCONCLUSIVE":
                passed[look] += status == "PASS"
                break
    return name, _share(passed[0]), _share(passed.total())


def _share(trials):
    return f"{trials / TRIALS:.1%}"
