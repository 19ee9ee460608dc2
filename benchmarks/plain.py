"""The baseline: the same check as a plain script, with `json` and libyaml."""

import hashlib
import json
import sys
from pathlib import Path

import yaml

corpus = {}
for path in sorted(Path("corpus").iterdir()):
    with open(path, encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            scenarios = [json.loads(line) for line in file]
        elif path.suffix == ".json":
            scenarios = json.load(file)
        elif path.suffix == ".csv":
            import csv

            scenarios = list(csv.DictReader(file))
        else:
            scenarios = yaml.load(file, yaml.CSafeLoader)
    for scenario in scenarios if isinstance(scenarios, list) else [scenarios]:
        corpus[scenario["scenario_id"]] = scenario

digest = hashlib.sha256(json.dumps(corpus, sort_keys=True, separators=(",", ":")).encode())
oracle = json.loads(Path("oracle/manifest.json").read_bytes())["expectations"]
skew = corpus.keys() ^ oracle.keys() or [
    id_ for id_, scenario in corpus.items() if scenario["severity"] != oracle[id_]["severity"]
]
print(digest.hexdigest())
sys.exit(bool(skew))
