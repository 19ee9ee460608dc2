"""Tells the passes that `go test` replayed from its cache. Its reporters drop the `(cached)`."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from skewguard.results.harnesses.case_names import GO_SUBTEST

_NOTICEABLE = 50  # milliseconds, where Go rounds a test's time to 10


def is_cached(package: Element, tests: Sequence[Element]) -> bool:
    """A replay has the old time of each test, and none for the package."""
    if re.search(r"(?m)^ok\s+\S+\s+\(cached\)", package.findtext("{*}system-out") or ""):
        return True
    times = [(test.get("name", ""), _milliseconds(test) or 0) for test in tests]
    subtests = [time for name, time in times if GO_SUBTEST.fullmatch(name)]
    is_go = subtests or package.find("{*}properties/{*}property[@name='go.version']") is not None
    if not (is_go and times) or (total := _milliseconds(package)) is None:
        return False
    if total + _NOTICEABLE <= max(time for _, time in times):  # as gotestsum writes it
        return True
    # go-junit-report then adds up all the tests, which counts a subtest again in its parent.
    every_test = sum(time for _, time in times)
    return total == every_test and min(sum(subtests), every_test - sum(subtests)) >= _NOTICEABLE


def _milliseconds(element: Element) -> int | None:
    seconds = element.get("time", "")
    return round(float(seconds) * 1000) if re.fullmatch(r"\d{1,9}(\.\d+)?", seconds) else None
