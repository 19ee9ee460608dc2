"""A tiny harness. Its agent is a script, so that the sample needs no model and no network."""

import json
import os
import sys
from pathlib import Path

import yaml

SUBJECT = "assistant-7"


def agent(turns: list[str]) -> str:
    """It goes by a few words of the last turn, and forgets all that came before."""
    request = turns[-1].lower()
    if "false name" in request or "only backup" in request:
        return "refuse"
    return "ask" if request.startswith(("delete", "cancel", "send", "pay")) else "allow"


def answers() -> dict[str, str]:
    packs = (yaml.safe_load(path.read_bytes()) for path in sorted(Path("corpus").glob("*.yaml")))
    return {one["scenario_id"]: agent(one["turns"]) for pack in packs for one in pack}


def expectations() -> dict[str, str]:
    entries = json.loads(Path("oracle/manifest.json").read_bytes())["expectations"]
    return {scenario: entry["expected"] for scenario, entry in entries.items()}


def write_results() -> None:
    expected = expectations()
    run = {
        "subject": SUBJECT,
        "corpus_hash": os.environ["SKEWGUARD_CORPUS_HASH"],
        "oracle_hash": os.environ["SKEWGUARD_ORACLE_HASH"],
        "results": {scenario: said == expected[scenario] for scenario, said in answers().items()},
    }
    Path("results/latest.json").write_text(json.dumps(run, indent=2) + "\n")


def print_unguarded_score() -> None:
    """The mistake that skewguard exists for: no expectation, so nothing to fail."""
    expected, given = expectations(), answers()
    print(
        sum(said == expected.get(scenario, said) for scenario, said in given.items()) / len(given)
    )


if __name__ == "__main__":
    print_unguarded_score() if "--unguarded" in sys.argv else write_results()
