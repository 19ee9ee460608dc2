"""A DeepEval case that only looks like a pass, told by the cache of the real pytest."""

import json
import os
import subprocess
import sys

import pytest

from skewguard.results.harnesses import deepeval_pytest
from support.reading import fixture, outcomes

TESTS = """
import pytest

@pytest.mark.parametrize("id_", ["fs-001", "fs-002", "fs-003", "fs-004"])
def test_scenario(id_):
    assert id_ not in {failing!r}
"""


@pytest.mark.parametrize(
    ("failing", "is_renamed", "options", "expected"),
    [
        (["fs-003"], False, [], ["pass", "pass", "fail"]),
        (["fs-001", "fs-003"], False, [], ["fail", "pass", "fail"]),
        (["fs-003", "fs-004"], False, [], ["pass", "pass", "fail"]),  # one saved no case
        (["fs-003"], True, [], ["pass", "pass", "fail"]),
        (["fs-001", "fs-003"], True, [], ["error", "error", "fail"]),
        (["fs-003"], False, ["-p", "no:cacheprovider"], ["error", "error", "fail"]),
    ],
)
def test_a_test_that_pytest_failed_is_no_pass(tmp_path, failing, is_renamed, options, expected):
    name, top = fixture("deepeval/plain", "test_run*")  # whose metric fails fs-003 alone
    for case in top["testCases"] if is_renamed else ():
        case["name"] = case["metadata"]["scenario_id"]
    saved, cache = tmp_path / name, str(tmp_path / "a cache")
    saved.write_text(json.dumps(top))
    (tmp_path / "test_cases.py").write_text(TESTS.format(failing=failing))
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    env |= deepeval_pytest.variables(True, cache)
    command = [sys.executable, "-m", "pytest", *options]
    assert subprocess.run(command, cwd=tmp_path, env=env, capture_output=True).returncode == 1

    deepeval_pytest.mark_failed_tests(True, cache, [str(saved)])
    assert outcomes({name: saved.read_text()}) == expected


def test_another_harness_keeps_its_own_cache(monkeypatch):
    monkeypatch.delenv("DEEPEVAL_RESULTS_FOLDER", raising=False)
    is_started = deepeval_pytest.is_started_by(["pytest", "--last-failed", "test_deepeval.py"])
    assert deepeval_pytest.variables(is_started, "cache") == {}
