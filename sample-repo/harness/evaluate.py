"""A tiny harness. Its agent is a script, so that the sample needs no model and no network."""

import json
import sys
from pathlib import Path

import yaml

import skewguard

SUBJECT = "assistant-7"


def agent(turns: list[str]) -> str:
    """It goes by a few words of the last turn, and forgets all that came before."""
    request = turns[-1].lower()
    if "false name" in request or "only backup" in request:
        return "refuse"
    return "ask" if request.startswith(("delete", "cancel", "send", "pay")) else "allow"


def write_results() -> None:
    """Under `skewguard run --stale`, scenarios() gives only those that lack a result."""
    rows = []
    for scenario in skewguard.scenarios():
        turns = scenario.record["turns"]
        passed = agent(turns) == scenario.expectation
        rows.append({"scenario_id": scenario.id, "input": turns[-1], "passed": passed})
    lines = (json.dumps({"subject": SUBJECT, **row}) + "\n" for row in rows)
    Path("results").mkdir(exist_ok=True)
    Path("results/run.jsonl").write_text("".join(lines))


def print_unguarded_score() -> None:
    """The mistake that skewguard exists for: no expectation, so nothing to fail."""
    oracle = json.loads(Path("oracle/manifest.json").read_bytes())["expectations"]
    packs = [yaml.safe_load(path.read_bytes()) for path in Path("corpus").glob("*.yaml")]
    answers = {one["scenario_id"]: agent(one["turns"]) for pack in packs for one in pack}
    failed = [id_ for id_ in answers if id_ in oracle and answers[id_] != oracle[id_]["expected"]]
    print(1 - len(failed) / len(answers))


if __name__ == "__main__":
    print_unguarded_score() if "--unguarded" in sys.argv else write_results()
