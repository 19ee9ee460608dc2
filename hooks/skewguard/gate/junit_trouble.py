"""What JUnit XML gives away only indirectly: a run that broke off, and passes that are none."""

from collections import Counter
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

FAILURES = {"failure", "flakyFailure", "rerunFailure"}
ERRORS = {"error", "skipped", "flakyError", "rerunError"}

_RETRIED = "it is listed again, as pytest-rerunfailures lists each failed try; run without --reruns"
_NOT_RUN = "its suite counts fewer tests than it lists, as jest does for a test.todo"


def tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def unfinished(root: Element) -> str | None:
    """Some runners pin a crash on no test, and some stop at the first failure without a word."""
    for suite in _suites(root):
        if "error" in map(tag, suite):
            return "a suite has an error of its own"
        is_counted = any(suite.get(key, "0") not in ("0", "") for key in ("failures", "errors"))
        if is_counted and (FAILURES | ERRORS).isdisjoint(map(tag, suite.iter())):
            return "a suite counts failures that none of its tests shows"
        if _stops_at_a_failure(_cases(suite)):
            return "it stops at a failure, before its last test has seen every scenario"
    return None


def _stops_at_a_failure(cases: list[Element]) -> bool:
    """As `pytest -x` does: the last test has only the first few of another test's parameters."""
    if not cases or {"failure", "error"}.isdisjoint(map(tag, cases[-1])):
        return False
    parameters: dict[tuple[str, str], list[str]] = {}
    for case in cases:
        function, _, parameter = case.get("name", "").partition("[")
        last = parameters.setdefault((case.get("classname", ""), function), [])
        last.append(parameter)
    return any(len(own) > len(last) and own[: len(last)] == last for own in parameters.values())


def doubtful_cases(root: Element) -> dict[Element, dict[str, Any]]:
    """What to change in the result of each case that only looks like a pass."""
    doubtful: dict[Element, dict[str, Any]] = {}
    for suite in _suites(root):
        cases = _cases(suite)
        listed = Counter(map(_name, cases))
        counted = suite.get("tests", "")
        if not counted.isdecimal() or int(counted[:18]) >= len(cases):
            continue
        for case in cases:
            if listed[_name(case)] > 1:
                doubtful[case] = {"cause": _RETRIED}
            elif int(counted[:18]) < len(listed) and _never_ran(case):
                doubtful[case] = {"outcome": "unscored", "cause": _NOT_RUN}
    return doubtful


def _never_ran(case: Element) -> bool:
    return not len(case) and not case.get("time", "").strip("0.")


def _name(case: Element) -> tuple[str | None, str | None]:
    return case.get("classname"), case.get("name")


def _suites(root: Element) -> Iterator[Element]:
    return (element for element in root.iter() if tag(element) in ("testsuite", "testsuites"))


def _cases(suite: Element) -> list[Element]:
    return [element for element in suite if tag(element) == "testcase"]
