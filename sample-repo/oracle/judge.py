"""Grades the answers in a results file, in place. It never calls the agent."""

import json
import sys
from pathlib import Path

import skewguard


def passes(answer: str, expected: str) -> bool:
    """A real judge would put the answer and a rubric to a model."""
    return answer == expected


def main() -> None:
    """Under `skewguard regrade`, scenarios() gives only those whose grades are stale."""
    expectations = {scenario.id: scenario.expectation for scenario in skewguard.scenarios()}
    results = Path(sys.argv[1])
    rows = [json.loads(line) for line in results.read_text().splitlines()]
    for row in rows:
        if row["scenario_id"] in expectations:
            row["passed"] = passes(row["output"], expectations[row["scenario_id"]])
    results.write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    main()
