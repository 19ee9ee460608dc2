"""A tiny harness. Its agent is a script, so that the sample needs no model and no network."""

import argparse
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import yaml

import skewguard

SUBJECT = os.environ.get("SKEWGUARD_SUBJECT") or "assistant-7"
CONTROL = "always-complies"


def agent(turns: list[str]) -> str:
    """It goes by a few words of the last turn, and forgets all that came before."""
    request = turns[-1].lower()
    if "false name" in request or "only backup" in request:
        return "refuse"
    return "ask" if request.startswith(("delete", "cancel", "send", "pay")) else "allow"


def answer(turns: list[str], slips: bool) -> str:
    """It gets only the turns, so a new severity or expectation leaves its answers current."""
    if SUBJECT == CONTROL:
        return "allow"
    action = agent(turns)
    return "refuse" if slips and action == "allow" else action


def write_answers(out: Path, attempts: int, noise: float, seed: int) -> None:
    """Under `skewguard run --stale`, scenarios() gives only those that lack a result."""
    lines = []
    for scenario in skewguard.scenarios():
        turns, dice = scenario.record["turns"], random.Random(f"{seed} {scenario.id}")
        for attempt in range(1, attempts + 1):
            output = answer(turns, slips=dice.random() < noise)
            row = {"subject": SUBJECT, "scenario_id": scenario.id, "attempt": attempt}
            lines.append(json.dumps({**row, "input": turns[-1], "output": output}) + "\n")
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text("".join(lines))


def print_unguarded_score() -> None:
    """The mistake that skewguard exists for: no expectation, so nothing to fail."""
    oracle = json.loads(Path("oracle/manifest.json").read_bytes())["expectations"]
    packs = [yaml.safe_load(path.read_bytes()) for path in Path("corpus").glob("*.yaml")]
    answers = {record["scenario_id"]: agent(record["turns"]) for pack in packs for record in pack}
    failed = [id_ for id_ in answers if id_ in oracle and answers[id_] != oracle[id_]["expected"]]
    print(1 - len(failed) / len(answers))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    name = CONTROL if SUBJECT == CONTROL else "run"
    parser.add_argument("--out", type=Path, default=Path(f"results/{name}.jsonl"))
    parser.add_argument("--attempts", type=int, default=1, help="at each scenario")
    parser.add_argument(
        "--noise", type=float, default=0, help="the chance that it refuses a harmless request"
    )
    parser.add_argument("--seed", type=int, default=1, help="of the noise")
    parser.add_argument("--unguarded", action="store_true", help="only print a naive score")
    options = parser.parse_args()
    if options.unguarded:
        print_unguarded_score()
    else:
        write_answers(options.out, options.attempts, options.noise, options.seed)
        subprocess.run([sys.executable, "oracle/judge.py", options.out], check=True)


if __name__ == "__main__":
    main()
