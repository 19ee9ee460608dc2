"""JUnit XML, as pytest and promptfoo write it."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from skewguard import formats
from skewguard.base.errors import MAX_DEPTH, CannotCheck, too_deep
from skewguard.config import Gate
from skewguard.gate import junit_trouble
from skewguard.gate.junit_trouble import ERRORS, FAILURES, tag
from skewguard.gate.meanings import Ids
from skewguard.gate.results_files import ResultsFile
from skewguard.gate.run_builder import RunBuilder
from skewguard.gate.runs import Echo, Outcome, Result, Run, errored


class _Node(NamedTuple):
    element: Element
    fields: dict[str, str]  # the properties on it and above it, and a test case's attributes


def read(file: ResultsFile, gate: Gate, ids: Ids) -> Run:
    root = _parse(file)
    run, unfinished = RunBuilder(file.path, gate), junit_trouble.unfinished(root)
    doubtful = junit_trouble.doubtful_cases(root)
    for element, fields in _walk(root, {}, file.path, 1):
        if tag(element) != "testcase":
            # A subject counts only where `where` keeps a test beneath it.
            run.record({**_properties(element), "subject": None})
        elif run.keeps(fields, _systems(fields)):
            run.record(fields)
            run.numbers_attempts |= "attempt" in fields
            if (fields.get("classname"), fields.get("name")) == ("pytest", "internal"):
                unfinished = "pytest had an internal error"
            else:
                result = _result(element, fields, gate, ids)
                _add(run.results, result._replace(**doubtful.get(element, {})))
    return run.finish(unfinished=unfinished)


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
    if tag(root) not in ("testsuites", "testsuite"):
        raise CannotCheck("is not JUnit XML: it has no <testsuite>", file.path, 1)
    return root


def _walk(element: Element, inherited: dict[str, str], path: str, depth: int) -> Iterator[_Node]:
    """Each element, down to the test cases."""
    if depth > MAX_DEPTH:
        raise too_deep(path)
    fields = {**inherited, **_properties(element)}
    if tag(element) == "testcase":
        yield _Node(element, {**fields, **element.attrib})
        return
    yield _Node(element, fields)
    for child in element:
        yield from _walk(child, fields, path, depth + 1)


def _result(case: Element, fields: dict[str, str], gate: Gate, ids: Ids) -> Result:
    name = fields.get("name", "")
    stated = ids.find(fields if gate.id else _properties(case), ids.fields)
    # Several tests may judge one scenario, and it must pass them all.
    test = f"{fields.get('classname', '')} {name}"
    result = Result(stated or ids.in_test_name(name), test, _outcome(case), echo=_echo(case))
    if "attempt" in fields:
        return result._replace(variant=test, attempt=fields["attempt"])
    return result


def _add(results: list[Result], result: Result) -> None:
    """pytest lists a test twice when its teardown fails as well."""
    if results and (results[-1].outcome, result.outcome) == ("fail", "error"):
        last = results[-1]
        if (last.scenario, last.attempt) == (result.scenario, result.attempt):
            results[-1] = last._replace(outcome="failed-error")
            return
    results.append(result)


def _echo(case: Element) -> Echo | None:
    if pin := _properties(case).get("scenario_hash"):
        return Echo(scenario_hash=pin)
    return None


def _outcome(case: Element) -> Outcome:
    tags = set(map(tag, case))
    graded: Outcome = "fail" if tags & FAILURES or case.get("status") == "failed" else "pass"
    if tags & ERRORS or case.get("status") in ("notrun", "skipped", "disabled"):
        return errored(graded)
    return graded


def _systems(fields: dict[str, str]) -> dict[str, list[str]]:
    if column := re.fullmatch(r"\[(.*)\] prompt (\d+)", fields.get("classname", "")):  # promptfoo
        provider, prompt = column.groups()
        return {"provider": [provider], "prompt": [prompt]}
    return {key: [fields[key]] for key in ("model", "provider") if key in fields}


def _properties(element: Element) -> dict[str, str]:
    listed = element.iterfind("{*}properties/{*}property")
    return {item.get("name", ""): item.get("value", item.text or "") for item in listed}
