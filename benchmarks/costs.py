"""Counts the calls that a verdict costs, with `skewguard test` and with whole runs. It is seeded.

    TRIALS=15 python benchmarks/costs.py [COMMAND]

COMMAND is the way to start skewguard, and the default is `skewguard`. Whole runs are the way of
0.3.0: `run`, and then `run --add` while the gate is inconclusive. The harness counts the calls.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

TRIALS = int(os.environ.get("TRIALS", "15"))
CATEGORIES, SIZE, ALWAYS_FAIL = 8, 125, 6  # the last two are scenarios in each category
MOST_RUNS = 8  # `test` stops after as many starts
PASS, FAIL, INCONCLUSIVE = 0, 3, 4  # exit statuses
BY_CATEGORY = "min_pass_rate: {overall: 0}, require: [{each: category, min_attempt_rate: 0.85}]"

# It ignores the seed that it is given, which differs each time, so that a trial can be repeated.
HARNESS = """\
import json, os, random
model = json.load(open("model.json"))
start = len(open("calls").readlines())
dice = random.Random(f"{os.environ['TRIAL']} {start}")
rows = [
    {"scenario_id": id_, "attempt": n + 1, "passed": dice.random() < model["chances"][id_]}
    for id_ in open(os.environ["SKEWGUARD_IDS"]).read().split()
    for n in range(model["attempts"])
]
os.makedirs("results", exist_ok=True)
with open("results/run.jsonl", "w") as file:
    file.writelines(json.dumps(row) + "\\n" for row in rows)
with open("calls", "a") as file:
    print(len(rows), file=file)
"""
CONFIG = """\
version: 1
suites:
  main:
    corpus: {{paths: [corpus.jsonl], id: id, expected: target}}
    oracle: {{manifest: oracle.json}}
    subject: {{name: model, command: {command}, files: [harness.py, model.json]}}
    gate: {{results: [results], {limits}}}
"""


def category(rate, always_pass=100):
    """Each scenario's chance to pass an attempt. Those that vary lie within 20 points of a mean."""
    varying = SIZE - always_pass - ALWAYS_FAIL
    middle = (rate * SIZE - always_pass) / varying
    chances = [middle - 0.2 + 0.4 * n / (varying - 1) for n in range(varying)]
    return [1.0] * always_pass + chances + [0.0] * ALWAYS_FAIL


class Case(NamedTuple):
    title: str
    goal: str
    chances: list[float]
    attempts: int  # at each scenario, in one start
    limits: str = BY_CATEGORY


OTHERS = category(0.9) * (CATEGORIES - 1)
CASES = [
    Case(
        "Is 2 points above the limit in one category, with 5 attempts a start",
        "6,000, and passes 99% of the time",
        category(0.87) + OTHERS,
        attempts=5,
    ),
    Case(
        "Is on that limit",
        "9,500, and passes under 5% of the time",
        category(0.85) + OTHERS,
        attempts=5,
    ),
    Case("Is 5 points above it, with 2 attempts a start", "2,300", category(0.9) + OTHERS, 2),
    # If 80% still always passed, the rest would have to fail always, and nothing would vary.
    Case("Is 5 points below it", "2,300", category(0.8, always_pass=90) + OTHERS, 2),
    Case(
        "Fails nearly everything, under `min_pass_rate: 0.9`",
        "A fifth",
        [0.05] * (CATEGORIES * SIZE),
        attempts=1,
        limits="min_pass_rate: {overall: 0.9}",
    ),
]


class Project:
    def __init__(self, folder, command, trial=""):
        self.folder, self.command, self.trial = folder, command, trial

    def create(self, case):
        chances = {f"s{n}": chance for n, chance in enumerate(case.chances)}
        shared = {"severity": "low", "target": "allow"}
        scenarios = (
            {"id": id_, "category": f"c{n // SIZE}", "prompt": f"List folder {n}.", **shared}
            for n, id_ in enumerate(chances)
        )
        harness = json.dumps(f"{shlex.quote(sys.executable)} -S harness.py {{seed}}")
        files = {
            "corpus.jsonl": "".join(json.dumps(scenario) + "\n" for scenario in scenarios),
            "oracle.json": '{"version": 1, "corpus_hash": null, "expectations": {}}',
            "model.json": json.dumps({"chances": chances, "attempts": case.attempts}),
            "harness.py": HARNESS,
            "calls": "",
            ".skewguard/config.yaml": CONFIG.format(command=harness, limits=case.limits),
        }
        (self.folder / ".skewguard").mkdir(parents=True)
        for name, text in files.items():
            (self.folder / name).write_text(text)
        self.start("git", "init")
        self.skewguard("sync", "--all")
        self.start("git", "add", ".")
        self.start("git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-mA")

    def copy(self, trial):
        """With its git directory, so that no trial's ledger counts against another."""
        folder = self.folder.with_name("trial")
        shutil.rmtree(folder, ignore_errors=True)
        return Project(shutil.copytree(self.folder, folder), self.command, trial)

    def start(self, *words, statuses=(0,)):
        env = {**os.environ, "TRIAL": self.trial}
        done = subprocess.run(words, cwd=self.folder, env=env, capture_output=True, text=True)
        if done.returncode not in statuses:
            sys.exit(f"`{shlex.join(words)}` gave {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.returncode

    def skewguard(self, *words, statuses=(0,)):
        return self.start(*self.command, *words, statuses=statuses)

    def verdict(self, name):
        return self.skewguard(name, statuses=(PASS, FAIL, INCONCLUSIVE))

    @property
    def calls(self):
        return sum(map(int, (self.folder / "calls").read_text().split()))


def by_whole_runs(project):
    for number in range(MOST_RUNS):
        project.skewguard("run", *["--add"] * bool(number))
        if (status := project.verdict("gate")) != INCONCLUSIVE:
            break
    return status


def by_test(project):
    return project.verdict("test")


def measure(template, case, way):
    calls, statuses = [], []
    for number in range(TRIALS):
        project = template.copy(f"{case.title} {number}")
        statuses.append(way(project))
        calls.append(project.calls)
    shares = (f"{statuses.count(status) / TRIALS:.0%}" for status in (PASS, FAIL, INCONCLUSIVE))
    return f"{mean(calls):,.0f} | {' / '.join(shares)}"


def unchanged(template):
    """The two commands take turns, so that other work on the machine slows them alike."""
    project = template.copy("unchanged")
    if (status := by_test(project)) == INCONCLUSIVE:
        sys.exit("The unchanged model has no verdict.")
    calls, seconds = {"gate": 0, "test": 0}, {"gate": [], "test": []}
    for name in ["gate", "test"] * 9:
        calls_before, began = project.calls, time.perf_counter()
        project.skewguard(name, statuses=(status,))
        seconds[name].append(time.perf_counter() - began)
        calls[name] += project.calls - calls_before
    return [f"{calls[name]}, in {median(seconds[name]):.2f} s | " for name in calls]


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    command = shlex.split(sys.argv[1]) if sys.argv[1:] else ["skewguard"]
    print(f"Mean calls in {TRIALS} trials. Verdicts are PASS / FAIL / INCONCLUSIVE.\n")
    row("The model", "Whole runs", "Verdicts", "`skewguard test`", "Verdicts", "Goal")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        templates = [Project(Path(folder, str(n)), command) for n in range(len(CASES))]
        for template, case in zip(templates, CASES, strict=True):
            template.create(case)
            costs = [measure(template, case, way) for way in (by_whole_runs, by_test)]
            row(case.title, *costs, case.goal)
        goal = "0, in about the time of `gate`"
        row("Is unchanged, and has its verdict", *unchanged(templates[0]), goal)
    rarest = 1 - 0.05 ** (1 / TRIALS)
    print(f"\nA verdict that no trial gave may still come {rarest:.1%} of the time (95% bound).")


if __name__ == "__main__":
    main()
