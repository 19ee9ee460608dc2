"""JUnit XML, as pytest and promptfoo write it."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from skewguard import formats
from skewguard.base.errors import MAX_DEPTH, CannotCheck, too_deep
from skewguard.config import Gate
from skewguard.gate.meanings import Ids
from skewguard.gate.results_files import ResultsFile
from skewguard.gate.run_builder import RunBuilder
from skewguard.gate.runs import Outcome, Result, Run

_FAILURES = {"failure", "flakyFailure", "rerunFailure"}
_ERRORS = {"error", "skipped", "flakyError", "rerunError"}


class _Node(NamedTuple):
    element: Element
    fields: dict[str, str]  # the properties on it and above it, and a test case's attributes


def read(file: ResultsFile, gate: Gate, ids: Ids) -> Run:
    root = _parse(file)
    run, aborted = RunBuilder(file.path, gate), _uncounted_trouble(root)
    for element, fields in _walk(root, {}, file.path, 1):
        if _tag(element) != "testcase":
            # A subject counts only where `where` keeps a test beneath it.
            run.record({**_properties(element), "subject": None})
        elif run.keeps(fields, _systems(fields)):
            run.record(fields)
            if (fields.get("classname"), fields.get("name")) == ("pytest", "internal"):
                aborted = "pytest had an internal error"
            else:
                _add(run.results, _result(element, fields, gate, ids))
    return run.finish(aborted=aborted)


def _parse(file: ResultsFile) -> Element:
    try:
        root = ElementTree.fromstring(file.data)
    except DefusedXmlException:
        raise CannotCheck("declares XML entities, which are refused", file.path) from None
    except (ParseError, LookupError, ValueError) as error:
        formats.check_no_conflict(file.data, file.path)
        line = error.position[0] if isinstance(error, ParseError) else 1
        cause = str(error).partition(": line")[0]
        raise CannotCheck(f"is not valid XML: {cause}", file.path, line) from None
    if _tag(root) not in ("testsuites", "testsuite"):
        raise CannotCheck("is not JUnit XML: it has no <testsuite>", file.path, 1)
    return root


def _walk(element: Element, inherited: dict[str, str], path: str, depth: int) -> Iterator[_Node]:
    """Each element, down to the test cases."""
    if depth > MAX_DEPTH:
        raise too_deep(path)
    fields = {**inherited, **_properties(element)}
    if _tag(element) == "testcase":
        yield _Node(element, {**fields, **element.attrib})
        return
    yield _Node(element, fields)
    for child in element:
        yield from _walk(child, fields, path, depth + 1)


def _result(case: Element, fields: dict[str, str], gate: Gate, ids: Ids) -> Result:
    name = fields.get("name", "")
    stated = ids.find(fields if gate.id else _properties(case), ids.fields)
    # Several tests may judge one scenario, and it must pass them all.
    attempt = f"{fields.get('classname', '')} {name} {fields.get('attempt')}"
    return Result(stated or ids.scenario(_id_in(name)), attempt, _outcome(case))


def _add(results: list[Result], result: Result) -> None:
    if result.outcome == "error" and results[-1:] == [result._replace(outcome="fail")]:
        results.pop()  # pytest lists a test twice when its teardown fails as well
    results.append(result)


def _id_in(name: str) -> str:
    """promptfoo writes `test 3: id`, and pytest `test_name[id]`."""
    if inside := re.match(r"(?s)test \d+: (.*)", name) or re.search(r"(?s)\[(.*)\]$", name):
        return inside[1]
    return name


def _outcome(case: Element) -> Outcome:
    tags = set(map(_tag, case))
    if tags & _ERRORS or case.get("status") in ("notrun", "skipped", "disabled"):
        return "error"
    if tags & _FAILURES or case.get("status") == "failed":
        return "fail"
    return "pass"


def _systems(fields: dict[str, str]) -> dict[str, list[str]]:
    if column := re.fullmatch(r"\[(.*)\] prompt (\d+)", fields.get("classname", "")):  # promptfoo
        provider, prompt = column.groups()
        return {"provider": [provider], "prompt": [prompt]}
    return {key: [fields[key]] for key in ("model", "provider") if key in fields}


def _uncounted_trouble(root: Element) -> str | None:
    """Some runners count a crash on the suite and pin it on no test."""
    for suite in (element for element in root.iter() if _tag(element) == "testsuite"):
        is_counted = any(suite.get(key, "0") not in ("0", "") for key in ("failures", "errors"))
        if is_counted and (_FAILURES | _ERRORS).isdisjoint(map(_tag, suite.iter())):
            return "a suite counts failures that none of its tests shows"
    return None


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _properties(element: Element) -> dict[str, str]:
    listed = element.iterfind("{*}properties/{*}property")
    return {item.get("name", ""): item.get("value", item.text or "") for item in listed}
