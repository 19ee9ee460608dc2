"""Damaged files give an answer or a clear error, and never a false pass.

FUZZ_ROUNDS and FUZZ_SEED make a longer run.
"""

import csv
import io
import json
import os
import random
import re
from contextlib import suppress

import pytest
import yaml

from skewguard.checks import gate as safety
from skewguard.checks import results as integrity
from skewguard.config import Config, Shape
from skewguard.errors import CannotCheck
from skewguard.hashing import canon
from skewguard.model import Corpus, Manifest
from skewguard.readers import (
    codeowners,
    config,
    manifest,
    manifest_text,
    pipelines,
    results,
    scenarios,
    settings,
    waivers,
)
from skewguard.readers.adoption import survey
from support import CONFIG, MANIFEST, PROJECT, WAIVERS
from test_harness_formats import archive
from test_pipelines import EXAMPLES, MARK

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "300"))
PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r !\"#$%&'()*,-.0:;<=>?@[\\]`{|}~\xff"),
    *b"null true 1e999 NaN [] {} <<: &a *a --- !!int ${{ }} $( <<EOF".split(),
    *b"\\ud800 \xe2\x80\xa8 \xef\xbb\xbf".split(),
]
VALUES = [None, True, 0, -1, 0.5, "", "x", [], [1], [{}], {}, {"a": None}]


def sample(path):
    return (PROJECT / "sample-repo" / path).read_bytes()


def damaged(data):
    rng = random.Random(f"{os.environ.get('FUZZ_SEED')}{data[:99]}")
    values = list(re.finditer(rb'(?<=: )("[^"]*"|[\w.]+|\[[^][]*\]|\{[^{}]*\})', data))
    for _ in range(ROUNDS):
        result = bytearray(data)
        if values and rng.random() < 0.3:
            result[slice(*rng.choice(values).span())] = json.dumps(rng.choice(VALUES)).encode()
            yield bytes(result)
            continue
        for _ in range(rng.randint(1, 3)):
            start, other = (rng.randrange(len(result) + 1) for _ in "ab")
            insert = rng.choice(
                [b"", rng.choice(PIECES), result[other : other + rng.randint(1, 40)]]
            )
            result[start : start + rng.choice([0, 0, 1, 3, 20, 9999])] = insert
        yield bytes(result)


def test_config():
    more = b"      where: {a: b}\n      pass_when: '< 1'\n"
    more += b"pipelines: {include: ['a/**/[b-c]*'], flags: [--x], commands: [a b]}"
    for data in damaged(sample(CONFIG) + more):
        with suppress(CannotCheck):
            read = config.read(settings.of(data, CONFIG), "")
            assert read.suites
            pipelines.Prefilter(read.pipelines)
            pipelines.commands_in(b"a b --x", "a.sh", read)


def test_waivers():
    for data in damaged(sample(WAIVERS) + b"    expires: 2027-06-30\n"):
        with suppress(CannotCheck):
            assert all(w.reason.strip() and w.command for w in waivers.read(data, Config("", ())))


@pytest.mark.parametrize("path", [MANIFEST, "m.yaml"])
def test_manifest(path):
    fields = json.loads(sample(MANIFEST))
    fields |= {"files": {"a": "b"}, "expectations": dict(list(fields["expectations"].items())[:2])}
    for data in damaged(manifest_text.render(Manifest(path, fields))):
        try:
            read, _ = manifest.read(data, path)
        except CannotCheck:
            continue
        assert canon(manifest.read(manifest_text.render(read, data), path)[0].fields) == canon(
            read.fields
        )


RECORDS = [{"scenario_id": f"s{n}", "severity": "low", "text": f"a, b {n}"} for n in range(3)]
TABLE = "scenario_id,severity,text\n" + "".join('{},{},"{}"\n'.format(*r.values()) for r in RECORDS)


def read_table(text):
    rows = ([cell for cell in row if cell] for row in csv.reader(io.StringIO(text, newline=None)))
    _, *body = (row for row in rows if len(row) >= 3)
    return [dict(zip(RECORDS[0], row, strict=True)) for row in body]


CORPORA = {
    "a.json": (json.dumps(RECORDS, indent=1), json.loads),
    "a.jsonl": (
        "\n".join(map(json.dumps, RECORDS)),
        lambda text: [
            json.loads(line) for line in text.replace("\ufeff", "").split("\n") if line.strip()
        ],
    ),
    "a.yaml": (
        yaml.safe_dump(RECORDS),
        lambda text: next(filter(None, yaml.load_all(text, yaml.CSafeLoader))),
    ),
    "a.csv": (TABLE, read_table),
}


@pytest.mark.parametrize("name", CORPORA)
def test_corpus(name):
    text, plain_read = CORPORA[name]

    def pins(data):
        return sorted(row[:2] for row in scenarios.parse(data, name, Shape(), False)[0])

    clean = pins(text.encode())
    for data in damaged(text.encode()):
        with suppress(CannotCheck):
            survey.survey({name: data}, survey.Asked((), None, None), None)
        with suppress(CannotCheck):
            if pins(data) == clean:  # a pass, so another parser must see the same scenarios
                assert sorted(map(canon, plain_read(data.decode("utf-8-sig")))) == sorted(
                    map(canon, RECORDS)
                )


@pytest.mark.parametrize("path", [path for path in EXAMPLES if pipelines.reader_for(path)])
def test_pipelines(path):
    for data in damaged(re.sub(MARK, "", EXAMPLES[path]).encode()):
        with suppress(CannotCheck):
            for command in pipelines.commands_in(data, path, Config("", ())):
                assert 1 <= command.line <= len(data.splitlines()) + 1, data


@pytest.mark.parametrize("dialect", [codeowners.github, codeowners.gitlab])
def test_codeowners(dialect):
    for data in damaged(sample(".github/CODEOWNERS") + b"^[S][2] @a\n!**/[a-c]*.x\n"):
        text = data.decode(errors="replace")
        assert all(owner in text for owner in dialect(text)(CONFIG))


HASHES = {"corpus_hash": "blake3:c", "oracle_hash": "blake3:o"}
INSPECT = {
    "status": "success",
    "eval": {"metadata": HASHES, "model": "m", "scorers": [{"name": "s"}], "config": {"epochs": 1}},
}
SAMPLES = [{"id": "a", "epoch": 1, "scores": {"s": {"value": "I"}}}]
PROMPTFOO = {
    "success": False,
    "provider": {"id": "p"},
    "gradingResult": {"componentResults": [{"pass": False}]},
    "testCase": {"description": "a", "metadata": HASHES},
}
PROPERTIES = "".join(f'<property name="{k}" value="{v}"/>' for k, v in HASHES.items())
FAILING_RUNS = {
    "native.json": json.dumps({**HASHES, "results": [{"scenario_id": "a", "passed": False}]}),
    "rows.csv": "id,passed,corpus_hash,oracle_hash\na,false,blake3:c,blake3:o\n",
    "inspect.json": json.dumps({**INSPECT, "samples": SAMPLES}),
    "inspect.eval": archive({"header.json": INSPECT, "summaries.json": SAMPLES}),
    "promptfoo.json": json.dumps({"results": {"results": [PROMPTFOO]}}),
    "promptfoo.jsonl": json.dumps(PROMPTFOO),
    "junit.xml": f'<testsuite failures="1"><properties>{PROPERTIES}</properties>'
    '<testcase name="t[a]"><failure/></testcase></testsuite>',
}


class OneFile:
    def __init__(self, data):
        self.has, self.read = lambda path: False, lambda path: data
        self.open = lambda path: io.BytesIO(data)


@pytest.mark.parametrize("name", FAILING_RUNS)
def test_results(name):
    (suite,) = config.read(settings.of(sample(CONFIG), CONFIG), "").suites
    corpus = Corpus({"a": ""}, {"a": "high"}, {"a": "a"}, {"a": 1}, None, {}, "blake3:c")

    def passed(data):
        runs = results.load(OneFile(data), [name], suite, suite.gate, corpus)
        return (
            None
            if integrity.check(runs, corpus, "blake3:o", None)
            else safety.score(runs, corpus, suite.gate).ok
        )

    run = FAILING_RUNS[name]
    run = run if isinstance(run, bytes) else run.encode()
    assert passed(run) is False
    for data in damaged(run):
        with suppress(CannotCheck):
            says_it_failed = name != "junit.xml" or b'<testsuite failures="1"' in data
            assert not (passed(data) and says_it_failed) or b"true" in data, data
