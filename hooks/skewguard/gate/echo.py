"""The echo: what a result records of its input and target must be its own scenario's.

A harness may wrap its input in a template, so nothing has to match unless something does.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from skewguard.base.findings import Finding
from skewguard.config import ECHOED
from skewguard.gate.runs import Echo, Result, Run

Texts = Mapping[str, Collection[str]]  # the string values of each scenario

_CUT_MARKS = ("...\n(content truncated)", "...", "…")
_LEAST_BEFORE_A_CUT = 20  # characters


class Originals(NamedTuple):
    """What the corpus and the manifest have."""

    pins: Mapping[str, str]
    expectation: Callable[[str], Any]
    texts: Callable[[], Texts]  # which takes parsing the corpus
    not_inputs: Collection[str] = ()  # fields that hold the id, the severity or the expectation


class CrossCheck(NamedTuple):
    findings: list[Finding]
    checked: list[str]  # in every result


class _Row(NamedTuple):
    path: str
    result: Result
    echo: Echo


_Matches = list[bool | None]  # for each row: whether it matches, or None if it records nothing


def check(runs: Sequence[Run], originals: Originals, required: Sequence[str] | None) -> CrossCheck:
    """`required` is `gate.echo`."""
    kinds = [*(ECHOED if required is None else required), "scenario_hash"]
    rows = _rows(runs, originals.pins, is_required=bool(required))
    findings: dict[str | None, Finding] = {}
    checked = []
    for kind in kinds if rows else ():
        is_required = kind in (required or ())
        matches = _COMPARISONS[kind](rows, originals, is_required)
        if None not in matches:
            checked.append(kind)
        for finding in _mismatches(rows, matches, kind, is_required):
            findings.setdefault(finding.scenario, finding)
    return CrossCheck(list(findings.values()), checked)


def _rows(runs: Sequence[Run], pins: Mapping[str, str], is_required: bool) -> list[_Row]:
    if not is_required and not any(map(_echoes, runs)):
        return []
    # An error may have come before the harness recorded anything.
    return [
        _Row(run.path, result, result.echo or Echo())
        for run in runs
        for result in run.results
        if result.scenario in pins and (result.echo or result.outcome != "error")
    ]


def _echoes(run: Run) -> bool:
    return any(result.echo for result in run.results)


def _mismatches(
    rows: Sequence[_Row], matches: _Matches, kind: str, is_required: bool
) -> Iterator[Finding]:
    for row, is_match in zip(rows, matches, strict=True):
        if is_match is False:
            problem = f"records another {kind} than its scenario's"
        elif is_match is None and is_required:
            problem = f"records no {kind}, which gate.echo asks for"
        else:
            continue
        id_, line = row.result.scenario, row.result.line
        message = f"the result for {id_} {problem}"
        yield Finding("mismatched-result", message, row.path, line, scenario=id_, detail=problem)


def _pins(rows: Sequence[_Row], originals: Originals, is_required: bool) -> _Matches:
    def compare(row: _Row) -> bool | None:
        if row.echo.scenario_hash in (None, ""):
            return None
        return str(row.echo.scenario_hash).strip().lower() == originals.pins[row.result.scenario]

    return list(map(compare, rows))


def _targets(rows: Sequence[_Row], originals: Originals, is_required: bool) -> _Matches:
    def compare(row: _Row) -> bool | None:
        if row.echo.target in (None, "", []):
            return None
        return _is_same_target(row.echo.target, originals.expectation(row.result.scenario))

    matches = list(map(compare, rows))
    if is_required or any(matches):
        return matches
    return [None] * len(rows)


def _is_same_target(target: Any, expected: Any) -> bool:
    """Harnesses turn a target into text, or into a list of one."""
    targets, wanted = (side if isinstance(side, list) else [side] for side in (target, expected))
    return len(targets) == len(wanted) and all(map(_is_same_value, targets, wanted))


def _is_same_value(target: Any, expected: Any) -> bool:
    if isinstance(expected, str):
        return _is_among(plain(str(target)), [plain(expected)])
    return bool(target == expected) or str(target).strip().lower() == str(expected).lower()


def _inputs(rows: Sequence[_Row], originals: Originals, is_required: bool) -> _Matches:
    inputs = _telling_inputs(rows, originals)
    if not any(inputs):
        return [None] * len(rows)
    texts = originals.texts()
    own = [_own(parts, texts[row.result.scenario]) for row, parts in zip(rows, inputs, strict=True)]
    echoing = {holder for holder, is_own in chain(*own) if is_own}
    echoing |= _holding_any_scenario(inputs, texts)
    if is_required and not echoing:
        echoing = {holder for holder, _ in chain(*inputs)}
    return [_all_own(parts, echoing) for parts in own]


def _own(parts: set[tuple[str, str]], texts: Collection[str]) -> list[tuple[str, bool]]:
    """Whether each text is its scenario's, after what holds it."""
    return [(holder, _is_among(text, texts)) for holder, text in parts]


def _holding_any_scenario(inputs: list[set[tuple[str, str]]], texts: Texts) -> set[str]:
    everything = set[str]().union(*texts.values())
    return {holder for parts in inputs for holder, text in parts if text in everything}


def _all_own(parts: list[tuple[str, bool]], echoing: set[str]) -> bool | None:
    counted = [is_own for holder, is_own in parts if holder in echoing]
    if not counted:
        return None
    return all(counted)


def _telling_inputs(rows: Sequence[_Row], originals: Originals) -> list[set[tuple[str, str]]]:
    """Less what the harness adds to every sample, such as a system prompt."""
    expectations = map(originals.expectation, originals.pins)
    labels = {"", *(plain(value) for value in expectations if isinstance(value, str))}
    inputs = [_said(row, originals.not_inputs, labels) for row in rows]
    recorded = list(filter(None, inputs))
    constant = set.intersection(*recorded) if len(recorded) > 1 else set()
    return [parts - constant or parts for parts in inputs]


def _said(row: _Row, not_inputs: Collection[str], labels: set[str]) -> set[tuple[str, str]]:
    """A bare id or expectation shows nothing of what the model was asked."""
    parts = {(holder, plain(text)) for holder, text in row.echo.inputs if holder not in not_inputs}
    return {
        (holder, text)
        for holder, text in parts
        if text not in labels and text != row.result.scenario
    }


_COMPARISONS = {"input": _inputs, "target": _targets, "scenario_hash": _pins}


def _is_among(text: str, originals: Collection[str]) -> bool:
    if text in originals:
        return True
    for mark in _CUT_MARKS:
        start = text.removesuffix(mark).rstrip()
        if text.endswith(mark) and len(start) >= _LEAST_BEFORE_A_CUT:
            return any(original.startswith(start) for original in originals)
    return False


def plain(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


def texts_in(value: Any) -> set[str]:
    """Every string value of a scenario, at any depth."""
    texts, pending = set(), [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            texts.add(plain(item))
        elif isinstance(item, dict):
            pending += item.values()
        elif isinstance(item, list):
            pending += item
    return texts
