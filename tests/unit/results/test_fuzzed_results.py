"""Damaged results give an answer or a clear error, and never a false pass."""

import json
from contextlib import suppress

import pytest

from skewguard.base.errors import CannotCheck
from skewguard.results import run_manifest
from support.fuzzing import damaged
from support.inspect_logs import archive
from support.models import Project
from support.repos import PROJECT

UNBOUND = Project("a", subject="")
HASHES = UNBOUND.hashes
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
    "rows.csv": f"id,passed,corpus_hash,oracle_hash\na,false,{','.join(HASHES.values())}\n",
    "inspect.json": json.dumps({**INSPECT, "samples": SAMPLES}),
    "inspect.eval": archive({"header.json": INSPECT, "summaries.json": SAMPLES}),
    "promptfoo.json": json.dumps({"results": {"results": [PROMPTFOO]}}),
    "promptfoo.jsonl": json.dumps(PROMPTFOO),
    "junit.xml": f'<testsuite failures="1"><properties>{PROPERTIES}</properties>'
    '<testcase name="t[a]"><failure/></testcase></testsuite>',
}


def passes(files):
    """None where the results do not hold."""
    UNBOUND.files = {f"r/{name}": data for name, data in files.items()}
    return {"PASS": True, "FAIL": False}.get(UNBOUND.evaluate().verdict.safety)


def passes_fs_003(files, settings):
    """The real harnesses record no hashes, and ran other scenarios too."""
    project = Project([f"fs-00{n}" for n in range(1, 5)], f"echo: [], {settings}")
    for name, data in files.items():
        project.store(name, data)
    project.scenarios = {"fs-003": project.scenarios["fs-003"]}
    return {"PASS": True, "FAIL": False}.get(project.evaluate().verdict.safety)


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
    ("harness", "settings", "failure"),
    [
        ("lm-eval", "pass_when: == 1", b'"exact_match": 0.0'),
        ("garak", "", b"[0.0, 1.0]"),
        ("deepeval", "", b'"success": false'),
    ],
)
def test_what_a_real_harness_wrote(harness, settings, failure):
    paths = sorted((PROJECT / "tests/fixtures" / harness / "plain").rglob("*.json*"))
    files = {path.name: path.read_bytes() for path in paths}
    assert passes_fs_003(files, settings) is False
    for name, whole in files.items():
        for data in damaged(whole):
            changed = {**files, name: data}
            still_says_it_failed = any(failure in content for content in changed.values())
            with suppress(CannotCheck):
                passed = passes_fs_003(changed, settings)
                assert not (passed and still_says_it_failed), data


@pytest.mark.parametrize("version", [3, run_manifest.VERSION])
def test_run_manifest(version):
    def read(data):
        return run_manifest.read(run_manifest.parse(data, "r"), "r")

    project = Project("ab")
    project.store("a.json", {})
    fields = json.loads(project.files["r/a.json.run.json"]) | {"version": version, "number": 1}
    for data in damaged(json.dumps(fields).encode()):
        try:
            manifest = read(data)
        except CannotCheck:
            continue
        if manifest.setting is not None:
            rendered = run_manifest.render(manifest)
            assert run_manifest.render(read(rendered)) == rendered
