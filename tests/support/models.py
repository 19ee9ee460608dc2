"""Small models, for cases that are laborious to stage in a repo."""

import json

from skewguard.base import hashing
from skewguard.config import CONFIG, Shape, Suite, config_file, settings
from skewguard.config.context import Context
from skewguard.gate.evaluation import evaluate
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.manifest import Manifest
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo.cache import Cache
from skewguard.repo.snapshot import Listing, Snapshot
from skewguard.results import harnesses, run_manifest, setting
from skewguard.results.run_manifest import RunManifest

FIRST_TIME = 1_800_000_000_000
LATER = {"id": "b1", "time": FIRST_TIME + 1, "adds_to": ["a0"]}  # a run that adds to the first
SUITE = Suite("s", (), (), (), Shape(), "m.json")


def corpus(pins, files=None, expected=None, severity="low"):
    paths = {id_: f"c/{id_}.json" for id_ in pins}
    return Corpus(
        pins,
        dict.fromkeys(pins, severity),
        paths,
        dict.fromkeys(pins, 1),
        expected,
        files or {},
        "blake3:c",
    )


def entry(pin="1", **fields):
    return {"severity": "low", "required": True, "expected": "ask", "scenario_hash": pin, **fields}


def manifest(entries, **fields):
    return Manifest("m.json", {"corpus_hash": "blake3:c", "expectations": entries, **fields})


def read_config(data):
    return config_file.read(settings.of(data, CONFIG), "", harnesses.NAMES)


def gate_config(text):
    suite = f"{{corpus: {{paths: c}}, oracle: {{manifest: m}}, gate: {{{text}}}}}"
    return read_config(f"version: 1\nsuites: {{s: {suite}}}".encode()).suites[0].gate


class Files(Snapshot):
    """A snapshot in memory."""

    name, is_as_committed = "memory", True
    _content_ids = _content_id = _pins = _search = _submodule = None

    def __init__(self, files):
        super().__init__(None)
        self.files = {
            path: content if isinstance(content, bytes) else json.dumps(content).encode()
            for path, content in files.items()
        }

    def _list(self):
        return Listing(dict.fromkeys(self.files, "id"), {})

    def _read(self, paths):
        return [self.files[path] for path in paths]


class Project:
    """A suite in memory, which is in lockstep whatever is done to its scenarios."""

    def __init__(self, ids="ab", gate="", subject="subject: {files: [agent]},"):
        self.scenarios = {id_: {"severity": "low", "prompt": f"Request {id_}"} for id_ in ids}
        self.entries = {}  # fields beside the usual ones, by id
        self.files = {"agent": b"1"}
        self.gate, self.subject = gate, subject
        self.context = Context(None, Cache(None), None, None, harnesses.NAMES)

    @property
    def state(self):
        records = {id_: {"scenario_id": id_, **own} for id_, own in self.scenarios.items()}
        entries = {
            id_: entry(hashing.pin(hashing.canon(record)), severity=record["severity"])
            | self.entries.get(id_, {})
            for id_, record in records.items()
        }
        files = {
            "c.json": [*records.values()],
            "m.json": {"corpus_hash": "blake3:pins", "expectations": entries},
        }
        suite = f"corpus: {{paths: c.json}}, oracle: {{manifest: m.json}}, {self.subject}"
        text = f"version: 1\nsuites: {{s: {{{suite} gate: {{results: r, {self.gate}}}}}}}"
        config = read_config(text.encode())
        return SuiteState(Files(files | self.files), config, config.suites[0], self.context.cache)

    @property
    def hashes(self):
        state = self.state
        return {"corpus_hash": state.corpus.hash, "oracle_hash": state.oracle_hash}

    def store(self, name, content, **fields):
        """Stores results, with the run manifest that `run` would give them."""
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        state, results_hash = self.state, hashing.results_hash([data])
        usual = {"suite": "s", "subject": None, "results_hash": results_hash, **self.hashes}
        usual |= {"setting": setting.of(state), "keys": setting.keys_of(state)}
        usual |= {"id": "a0", "time": FIRST_TIME}
        self.files[f"r/{name}"] = data
        self.files[f"r/{name}.run.json"] = run_manifest.render(RunManifest(**usual | fields))

    def evaluate(self, **options):
        (evaluation,) = evaluate(self.context, self.state, **options)
        return evaluation
