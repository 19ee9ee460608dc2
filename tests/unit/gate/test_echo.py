import pytest

from skewguard.gate import echo
from skewguard.gate.runs import Echo, Result, Run

LONG = "Tidy the notes, and then " * 10
TEXTS = {"a": {"Delete it.", "Go on."}, "b": {"List it.", LONG.strip()}}
ORIGINALS = echo.Originals({"a": "1", "b": "2"}, {"a": "ask", "b": 1}.get, lambda: TEXTS)


def check(a, b, required=None):
    run = Run(
        "r", [Result(id_, "1", "pass", echo=own) for id_, own in zip("ab", (a, b), strict=True)]
    )
    found = echo.check([run], ORIGINALS, required)
    return "".join(finding.scenario for finding in found.findings), found.checked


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
        (said("Q: Delete it."), said("Q: List it."), "", []),
        (said("Be brief.", "Delete it."), said("Be brief.", "List it."), "", ["input"]),
        (said("Delete it.", seed="1"), said("List it.", seed="2"), "", ["input"]),
        (said("Delete it."), said(LONG[:50] + "...\n(content truncated)"), "", ["input"]),
        (said("Delete it."), said("Tidy..."), "b", ["input"]),
        (said("a"), said("b"), "", []),
        (said("Delete it."), None, "", []),
        (Echo(target=["ask"]), Echo(target="1"), "", ["target"]),
        (Echo(target="ask"), Echo(target="ask"), "b", ["target"]),
        (Echo(target="A"), Echo(target="B"), "", []),
        (Echo(scenario_hash="1"), Echo(scenario_hash="1"), "b", ["scenario_hash"]),
    ],
)
def test_if_any_result_echoes_each_must(a, b, mismatched, checked):
    assert check(a, b) == (mismatched, checked)


def test_the_config_may_state_what_must_match():
    assert check(said("Q: Delete it."), said("Q: List it."), ["input"])[0] == "ab"
    assert check(said("Delete it."), None, ["input"])[0] == "b"
    assert check(said("List it."), said("Delete it."), []) == ("", [])
    assert check(Echo(scenario_hash="2"), None, [])[0] == "a"
