"""Small models, for cases that are laborious to stage in a repo."""

from skewguard.config import CONFIG, Shape, Suite, config_file, settings
from skewguard.gate import harnesses
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.manifest import Manifest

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
