"""Damaged results give an answer or a clear error, and never a false pass."""

import io
import json
from contextlib import suppress

import pytest

from skewguard.base.errors import CannotCheck
from skewguard.gate import integrity, loading, safety
from skewguard.lockstep.corpus import Corpus
from support.fuzzing import damaged, sample
from support.inspect_logs import archive
from support.models import read_config
from support.repos import CONFIG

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
    (suite,) = read_config(sample(CONFIG)).suites
    corpus = Corpus({"a": ""}, {"a": "high"}, {"a": "a"}, {"a": 1}, None, {}, "blake3:c")

    def passed(data):
        runs = loading.load(OneFile(data), [name], suite, suite.gate, corpus)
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
