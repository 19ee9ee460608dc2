"""What pytest knows of a DeepEval run. A test can fail after `assert_test` has saved a pass.

`run` gives pytest an empty cache, in which it lists its failed tests, and then marks each case that
only looks like a pass. The mark is in DeepEval's file, since that is all that a later gate sees.
"""

import json
import os
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from skewguard.repo.disk import read_file, write_file

CASES = ("testCases", "conversationalTestCases")
MARK = "skewguardPytest"
FAILED, UNKNOWN = "failed", "unknown"


def is_started_by(command: Sequence[str]) -> bool:
    return bool(re.search(r"\bdeepeval(\.exe)?\s+test\s+run\b", " ".join(command)))


def variables(is_started: bool, cache: str) -> dict[str, str]:
    """A script that starts DeepEval does not show it in the command."""
    if not (is_started or os.environ.get("DEEPEVAL_RESULTS_FOLDER")):
        return {}
    options = [os.environ.get("PYTEST_ADDOPTS", ""), "-o", shlex.quote(f"cache_dir={cache}")]
    return {"PYTEST_ADDOPTS": " ".join(options).strip()}


def mark_failed_tests(is_started: bool, cache: str, written: Iterable[str]) -> None:
    """For a harness that exited with an error. `written` are the paths of its files on disk."""
    tests, failed = (_test_names(cache, listing) for listing in ("nodeids", "lastfailed"))
    if not (failed or is_started):
        return
    runs = {path: top for path in written if (top := _test_run(path))}
    cases = [case for top in runs.values() for case in _cases(top)]
    for case, mark in _doubtful(cases, tests, Counter(failed)):
        case[MARK] = mark
    for path, top in runs.items():
        if any(MARK in case for case in _cases(top)):
            write_file(path, path, json.dumps(top).encode())


def _doubtful(
    cases: Sequence[dict[str, Any]], tests: Sequence[str], failed: Counter[str]
) -> Iterator[tuple[dict[str, Any], str]]:
    """A case has the name of its test, unless the team gave it another."""
    functions = {test.partition("[")[0] for test in (*tests, *failed)}
    names = {str(case.get("name")) for case in cases}
    renamed = {name for name in names if name.partition("[")[0] not in functions}
    shown = Counter(str(case.get("name")) for case in cases if case.get("success") is False)
    hidden = failed - shown
    without_a_case = sum(hidden[test] for test in hidden.keys() - names)
    # With no cache at all, nothing tells which tests failed.
    is_unclear = not functions or without_a_case > sum(shown[name] for name in renamed)
    for case in cases:
        if case.get("success") is False:
            continue
        if (name := str(case.get("name"))) in hidden:
            yield case, FAILED
        elif name in renamed and is_unclear:
            yield case, UNKNOWN


def _test_names(cache: str, listing: str) -> list[str]:
    listed = _json(os.path.join(cache, "v", "cache", listing))
    return [str(test).split("::")[-1] for test in listed] if isinstance(listed, list | dict) else []


def _test_run(path: str) -> dict[str, Any] | None:
    top = _json(path) if path.endswith(".json") else None
    is_one = isinstance(top, dict) and all(isinstance(top.get(key), list) for key in CASES)
    return top if is_one else None


def _cases(top: dict[str, Any]) -> list[dict[str, Any]]:
    return [case for key in CASES for case in top[key] if isinstance(case, dict)]


def _json(path: str) -> Any:
    with suppress(ValueError, RecursionError):  # which the reader then reports
        return json.loads(read_file(path, path)) if os.path.isfile(path) else None
    return None
