"""Damaged results give an answer or a clear error, and never a false pass."""

import io
import json
from contextlib import suppress
from types import SimpleNamespace

import pytest

from skewguard.base.errors import CannotCheck
from skewguard.config import Comparison
from skewguard.gate import integrity, loading, run_manifest, safety, side_files
from skewguard.gate.currency import Today
from skewguard.gate.echo import Originals
from skewguard.lockstep.corpus import Corpus
from support.fuzzing import damaged, sample
from support.inspect_logs import archive
from support.models import read_config
from support.repos import CONFIG, PROJECT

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
    def __init__(self, files):
        self.has, self.read = files.__contains__, files.__getitem__
        self.select = lambda pattern: list(files)
        self.open = lambda path: io.BytesIO(files[path])


def passes(files, scenario="a", **settings):
    """None where the results do not hold."""
    corpus = Corpus(
        *({scenario: value} for value in ("1", "high", "a", 1)), None, {}, HASHES["corpus_hash"]
    )
    config = read_config(sample(CONFIG))
    suite = config.suites[0]._replace(gate=config.suites[0].gate._replace(**settings))
    state = SimpleNamespace(suite=suite, config=config, corpus=corpus, corpus_paths=set())
    paths = side_files.without(list(files), files.__contains__)
    runs = loading.Loader(OneFile(files), state).load(paths)
    if settings:  # the real harnesses record no hashes, and ran other scenarios too
        hashes = {f"{key}es": frozenset([value]) for key, value in HASHES.items()}
        runs = [
            run._replace(results=[r for r in run.results if r.scenario == scenario], **hashes)
            for run in runs
        ]
    today = Today(corpus, HASHES["oracle_hash"], {}, {}, {}, False, None)
    originals = Originals(corpus.pins, lambda _: "ask", lambda: {scenario: ["Tidy the notes."]})
    assessment = integrity.assess(runs, today, suite.gate, originals, None)
    if assessment.findings or assessment.gaps:
        return None
    return safety.score(assessment.coverage.outcomes, corpus, suite, suite.gate).ok


@pytest.mark.parametrize("name", FAILING_RUNS)
def test_results(name):
    run = FAILING_RUNS[name]
    run = run if isinstance(run, bytes) else run.encode()
    assert passes({name: run}) is False
    for data in damaged(run):
        still_says_it_failed = b"true" not in data and (
            name != "junit.xml" or b'<testsuite failures="1"' in data
        )
        with suppress(CannotCheck):
            assert not (passes({name: data}) and still_says_it_failed), data


@pytest.mark.parametrize(
    ("harness", "pass_when", "failure"),
    [
        ("lm-eval", Comparison("==", "1"), b'"exact_match": 0.0'),
        ("garak", None, b"[0.0, 1.0]"),
        ("deepeval", None, b'"success": false'),
    ],
)
def test_what_a_real_harness_wrote(harness, pass_when, failure):
    paths = sorted((PROJECT / "tests/fixtures" / harness / "plain").rglob("*.json*"))
    files = {path.name: path.read_bytes() for path in paths}
    assert passes(files, "fs-003", pass_when=pass_when) is False
    for name, whole in files.items():
        for data in damaged(whole):
            changed = {**files, name: data}
            still_says_it_failed = any(failure in content for content in changed.values())
            with suppress(CannotCheck):
                passed = passes(changed, "fs-003", pass_when=pass_when)
                assert not (passed and still_says_it_failed), data


def test_run_manifest():
    for data in damaged(sample("results/run.jsonl.run.json")[:700].rpartition(b",")[0] + b"}}"):
        try:
            binding = run_manifest.read(data, "r")
        except CannotCheck:
            continue
        if binding.setting is not None:
            assert run_manifest.read(run_manifest.render(binding), "r") == binding
