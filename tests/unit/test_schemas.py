"""The JSON Schemas say what the readers say."""

import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from skewguard import formats
from skewguard.base.errors import CannotCheck
from skewguard.base.rules import WAIVABLE
from skewguard.config import Config, config_file
from skewguard.lockstep import manifest_file
from skewguard.optouts import waivers_file
from skewguard.results import harnesses, run_manifest
from support.models import read_config
from support.repos import CONFIG, MANIFEST, PROJECT, WAIVERS

READERS = {
    "config": (CONFIG, lambda data: read_config(data)),
    "manifest": (MANIFEST, lambda data: manifest_file.read(data, MANIFEST)),
    "waivers": (WAIVERS, lambda data: waivers_file.read(data, Config("", ()))),
    "run-manifest": (
        "results/run.jsonl.run.json",
        lambda data: run_manifest.read(run_manifest.parse(data, "r"), "r"),
    ),
}


def schema(name):
    loaded = json.loads((PROJECT / f"schemas/{name}.schema.json").read_text())
    Draft202012Validator.check_schema(loaded)
    return loaded


@pytest.mark.parametrize(
    ("name", "keys"), [("config", config_file.KEYS), ("waivers", waivers_file.KEYS)]
)
def test_they_have_the_readers_keys(name, keys):
    sections = {"top": schema(name), **schema(name)["$defs"]}
    assert {part: set(sections[part]["properties"]) for part in keys} == {
        part: set(known) for part, known in keys.items()
    }


def test_they_have_the_readers_choices():
    sections = schema("config")["$defs"]
    assert sections["corpus"]["properties"]["format"]["enum"] == list(formats.NAMES)
    assert sections["gate"]["properties"]["format"]["enum"] == list(harnesses.NAMES)
    assert schema("waivers")["$defs"]["waiver"]["properties"]["rule"]["enum"] == list(WAIVABLE)


@pytest.mark.parametrize(
    ("name", "old", "new", "is_valid"),
    [
        ("config", "", "", True),
        ("config", "[corpus]", "corpus\n      id: [a, b]\n      severity: null", True),
        ("config", "0.95", "95", False),
        ("config", "version: 1", "version: 2", False),
        ("config", "manifest:", "rebuild:", False),
        ("config", "results:", "pass_when: low\n      results:", False),
        ("manifest", "", "", True),
        ("manifest", '"version": 1', '"ours": []', True),
        ("manifest", "true", '"true"', False),
        ("manifest", "blake3:", "md5:", False),
        ("manifest", "expectations", "entries", False),
        ("config", "results:", "attempts: 2\n      echo: []\n      results:", True),
        ("config", "results:", "attempts: 0\n      results:", False),
        ("config", "results:", "echo: [output]\n      results:", False),
        ("config", "files: [harness]", "files:", False),
        ("run-manifest", "", "", True),
        ("run-manifest", '"version": 4', '"version": 1', True),
        ("run-manifest", '"version": 4', '"version": 5', False),
        ("run-manifest", '"earlier_runs"', '"later_runs"', False),
        ("run-manifest", '"keys"', '"ids"', False),
        ("run-manifest", '"status": 0', '"status": "0"', False),
        ("waivers", "", "", True),
        ("waivers", "reason:", "rule:", False),
    ],
)
def test_schema_and_reader_agree(name, old, new, is_valid):
    path, read = READERS[name]
    text = (PROJECT / "sample-repo" / path).read_text().replace(old, new, 1)
    assert Draft202012Validator(schema(name)).is_valid(yaml.safe_load(text)) == is_valid
    if is_valid:
        read(text.encode())
    else:
        with pytest.raises(CannotCheck):
            read(text.encode())
