"""Which results count, for each way in which a file can be bound."""

import json

import pytest

from skewguard.results.staleness import REMOVED
from support.models import Project

BOTH = {"results": {"a": True, "b": True}}


def marks(project, **options):
    (file,) = project.evaluate(**options).stored
    return {result.scenario: file.stale.get(result.scenario) for result in file.part.results}


def edit(project):
    project.scenarios["a"]["prompt"] = "Another request"


@pytest.fixture
def project():
    project = Project()
    project.store("a.json", BOTH)
    return project


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda project: None, None),
        (edit, "the scenario changed"),
        (
            lambda project: project.entries.update(a={"expected": "allow"}),
            "its entry in the manifest changed",
        ),
        (lambda project: project.scenarios.pop("a"), REMOVED),
    ],
)
def test_a_change_to_one_scenario_marks_that_one(project, change, why):
    change(project)
    assert marks(project) == {"a": why, "b": None}


def test_a_change_of_setting_marks_all_but_not_in_a_baseline(project):
    project.files["agent"] = b"2"
    assert marks(project) == dict.fromkeys("ab", "agent changed since the run")
    edit(project)
    assert marks(project, purpose="baseline") == {"a": "the scenario changed", "b": None}


def test_without_subject_files_one_edit_marks_all(project):
    project.subject = ""
    edit(project)
    assert all(why.startswith("the run used corpus") for why in marks(project).values())


def test_a_result_without_a_key_counts_only_under_todays_hashes(project):
    project.store("a.json", BOTH, keys={})
    assert marks(project) == {"a": None, "b": None}
    edit(project)
    assert all("recorded no hash" in why for why in marks(project).values())


@pytest.mark.parametrize("where", ["in the file", "in a manifest of version 1"])
def test_the_two_hashes_alone_bind_all_or_nothing(project, where):
    if where == "in the file":
        project.files = {"agent": b"1", "r/a.json": BOTH | project.hashes}
    else:
        manifest = json.loads(project.files["r/a.json.run.json"])
        project.files["r/a.json.run.json"] = manifest | {"version": 1}
    assert project.evaluate().broken_rules == ["unbound-results"]
    project.subject = "subject: {files: []},"
    assert marks(project) == {"a": None, "b": None}
    edit(project)
    assert all(marks(project).values())


def test_a_file_with_a_fault_gives_that_finding_and_no_other(project):
    project.files["r/a.json"] = {"results": {"a": True, "b": False}}
    edit(project)
    evaluation = project.evaluate()
    assert [fault.message for fault in evaluation.faults] == [
        "the results changed after their run was recorded"
    ]
    assert not evaluation.gaps
