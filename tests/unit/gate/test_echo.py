import pytest

from skewguard.gate import echo
from skewguard.results.table import WHOLE, Echo, Sheet
from support.models import Project

LONG = "Tidy the notes, and then " * 10
PROJECT = Project()
PROJECT.scenarios["a"]["prompt"] = ["Delete it.", "Go on."]
PROJECT.scenarios["b"]["prompt"] = ["List it.", LONG]
PROJECT.entries["b"] = {"expected": 1}
PIN, OTHER_PIN = PROJECT.state.corpus.pins.values()


def check(a, b, required=None):
    run = Sheet("r")
    run.add("a", "1", {WHOLE: "pass"}).echo = a
    run.add("b", "1", {WHOLE: "pass"}).echo = b
    PROJECT.gate = "" if required is None else f"echo: {required}"
    findings, checked, _ = echo.check(run.results, PROJECT.state)
    return "".join(finding.scenario for finding in findings), checked


def said(*texts, **others):
    return Echo([*(("input", text) for text in texts), *others.items()])


@pytest.mark.parametrize(
    ("a", "b", "mismatched", "checked"),
    [
        (said("Delete it.\r\n"), said("List it."), "", ["input"]),
        (said("List it."), said("Delete it."), "ab", ["input"]),
        (said("Delete it."), said("An older prompt."), "b", ["input"]),
        (said("Delete it.", "An older turn."), said("List it."), "a", ["input"]),
        (said("Delete it."), said("Delete it."), "b", ["input"]),
        (said("Q: Delete it."), said(f"Q: {LONG}"), "", ["input"]),
        (said('{"q": "Delete\\n  it."}'), said(f"Q: {LONG}"), "", ["input"]),
        (said("Q: Delete it."), said("Q: An older prompt."), "b", ["input"]),
        (said("Q: Remove it."), said("Q: An older prompt."), "", []),
        (said("Be brief.", "Delete it."), said("Be brief.", "List it."), "", ["input"]),
        (said("Delete it.", seed="1"), said("List it.", seed="2"), "", ["input"]),
        (said("Delete it."), said(LONG[:50] + "...\n(content truncated)"), "", ["input"]),
        (said("Delete it."), said("Tidy..."), "b", ["input"]),
        (said("a"), said("b"), "", []),
        (said("Delete it."), None, "", []),
        (Echo(target=["ask"]), Echo(target="1"), "", ["target"]),
        (Echo(target="ask"), Echo(target="ask"), "b", ["target"]),
        (Echo(target="A"), Echo(target="B"), "", []),
        (Echo(scenario_hash=PIN), Echo(scenario_hash=PIN), "b", ["scenario_hash"]),
    ],
)
def test_if_any_result_echoes_each_must(a, b, mismatched, checked):
    assert check(a, b) == (mismatched, checked)


def test_the_config_may_state_what_must_match():
    assert check(said("Q: Remove it."), said("Q: Show it."), ["input"])[0] == "ab"
    assert check(said("Delete it."), None, ["input"])[0] == "b"
    assert check(said("List it."), said("Delete it."), []) == ("", [])
    assert check(Echo(scenario_hash=OTHER_PIN), None, [])[0] == "a"
