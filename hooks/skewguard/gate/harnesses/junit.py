"""JUnit XML, as pytest and promptfoo write it."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from skewguard import formats
from skewguard.base.errors import MAX_DEPTH, too_deep
from skewguard.gate.harnesses.meanings import Rules
from skewguard.gate.results_files import ResultsFile
from skewguard.gate.runs import Outcome, Result, Run

_FAILURES = {"failure", "flakyFailure", "rerunFailure"}
_ERRORS = {"error", "skipped", "flakyError", "rerunError"}


def read(file: ResultsFile, rules: Rules) -> Run:
    root = _parse(file, rules)
    results: list[Result] = []
    aborted = _uncounted_trouble(root)
    for case, fields in _cases(root, {}, rules, 1):
        name, classname = fields.get("name", ""), fields.get("classname", "")
        if not rules.keeps(fields, _systems(fields)):
            continue
        rules.record(fields)
        if (classname, name) == ("pytest", "internal"):
            aborted = "pytest had an internal error"
            continue
        scenario, outcome = _scenario(case, fields, rules), _outcome(case)
        # Several tests may judge one scenario, and it must pass them all.
        attempt = f"{classname} {name} {fields.get('attempt')}"
        if outcome == "error" and results and results[-1][:3] == (scenario, attempt, "fail"):
            results.pop()  # pytest lists a test twice when its teardown fails as well
        results.append((scenario, attempt, outcome, None))
    return Run(file.path, results, aborted=aborted)


def _parse(file: ResultsFile, rules: Rules) -> Element:
    try:
        root = ElementTree.fromstring(file.data)
    except DefusedXmlException:
        raise rules.error("declares XML entities, which are refused") from None
    except (ParseError, LookupError, ValueError) as error:
        formats.check_no_conflict(file.data, file.path)
        line = error.position[0] if isinstance(error, ParseError) else 1
        raise rules.error(f"is not valid XML: {str(error).partition(': line')[0]}", line) from None
    if _tag(root) not in ("testsuites", "testsuite"):
        raise rules.error("is not JUnit XML: it has no <testsuite>", 1)
    return root


def _systems(fields: dict[str, str]) -> dict[str, list[str]]:
    if column := re.fullmatch(r"\[(.*)\] prompt (\d+)", fields.get("classname", "")):  # promptfoo
        return {"provider": [column[1]], "prompt": [column[2]]}
    return {key: [fields[key]] for key in ("model", "provider") if key in fields}


def _scenario(case: Element, fields: dict[str, str], rules: Rules) -> str:
    if stated := rules.find_id(fields if rules.gate.id else _properties(case), rules.id_fields):
        return stated
    name = fields.get("name", "")
    # promptfoo writes `test 3: id`, and pytest `test_name[id]`.
    inside = re.match(r"(?s)test \d+: (.*)", name) or re.search(r"(?s)\[(.*)\]$", name)
    return rules.scenario(inside[1] if inside else name)


def _uncounted_trouble(root: Element) -> str | None:
    """Some runners count a crash on the suite and pin it on no test."""
    for suite in (element for element in root.iter() if _tag(element) == "testsuite"):
        is_counted = any(suite.get(key, "0") not in ("0", "") for key in ("failures", "errors"))
        if is_counted and not any(_tag(element) in _FAILURES | _ERRORS for element in suite.iter()):
            return "a suite counts failures that none of its tests shows"
    return None


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _properties(element: Element) -> dict[str, str]:
    listed = element.iterfind("{*}properties/{*}property")
    return {item.get("name", ""): item.get("value", item.text or "") for item in listed}


def _cases(
    element: Element, inherited: dict[str, str], rules: Rules, depth: int
) -> Iterator[tuple[Element, dict[str, str]]]:
    """Each test case, with its attributes and the properties on it and above it."""
    if depth > MAX_DEPTH:
        raise too_deep(rules.path)
    if _tag(element) == "testcase":
        yield element, {**inherited, **_properties(element), **element.attrib}
        return
    own = _properties(element)
    rules.record({key: value for key, value in own.items() if key != "subject"})
    for child in element:
        yield from _cases(child, {**inherited, **own}, rules, depth + 1)


def _outcome(case: Element) -> Outcome:
    tags = set(map(_tag, case))
    if tags & _ERRORS or case.get("status") in ("notrun", "skipped", "disabled"):
        return "error"
    return "fail" if tags & _FAILURES or case.get("status") == "failed" else "pass"
