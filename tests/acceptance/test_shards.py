"""`run --shard`, and the documented pipelines that use it."""

import json
import re

import pytest

from support.ci_runner import GitHub, GitLab
from support.posix import IS_WINDOWS
from support.repos import CONFIG, IN_CI, PROJECT, documented_file

ALL = ["s0", "s1", "s2", "s3"]
SUITES = {"safety": "files", "honesty": "expenses"}
SUITE = """\
  {0}:
    corpus: {{paths: [corpus/{1}.yaml]}}
    oracle: {{manifest: oracle/{0}.json, files: [oracle/judge.py]}}
    subject: {{files: [harness]}}
    gate: {{results: [results/{0}], min_pass_rate: {{overall: 0.8, critical: 1}}}}
"""


def shards(sampled, *options, among=3, **env):
    return [sampled.run(*options, "--shard", f"{n + 1}/{among}", **env) for n in range(among)]


def test_shards_share_out_each_scenario_once_and_an_idle_one_starts_nothing(sampled):
    parts = shards(sampled, among=8)
    assert sorted(id_ for part in parts for id_ in part) == ALL
    assert len(list(sampled.repo.path.glob("results/m1/*.jsonl"))) == len([*filter(None, parts)])
    assert sampled.gate().verdict["attempts"] == 1
    sampled.edit("s2", prompt="Reworded")
    assert shards(sampled, "--stale", among=8) == [[id_ for id_ in p if id_ == "s2"] for p in parts]
    shards(sampled, "--add")
    assert sampled.gate().verdict["attempts"] == 2


def test_a_shard_that_is_run_again_hides_no_failure(sampled):
    shards(sampled, among=2, FAILS="s0")
    sampled.repo.sh("cp -r results ../first")
    shards(sampled, among=2)
    assert sampled.failed() == ["s0"]
    sampled.repo.sh("for file in ../first/m1/*; do rm results/m1/${file##*/}; done")
    assert sampled.failed() == ["s0"]


def test_a_lone_shard_is_no_baseline_and_all_are_one(sampled):
    shards(sampled, among=2)
    sampled.run(subject="m2")
    lone = min(sampled.repo.path.glob("results/m1/*.jsonl"))
    assert "never covered" in sampled.repo.error("gate", "--subject=m2", f"--baseline={lone}")
    sampled.gate("--subject=m2", "--baseline=results/m1", "--max-regressions=0")


@pytest.mark.parametrize("typed", ["0/3", "4/3", "1", "/3", "1/0", "a/b"])
def test_a_shard_that_is_none_is_refused(sampled, typed):
    done = sampled.repo.sg("run", "--shard", typed, "--", "true", status=2)
    assert "numbered from 1" in done.output


def test_a_name_that_shards_would_share_is_refused_before_anything_is_spent(sampled):
    sampled.repo.replace(CONFIG, "[results]", "[results/m1/run.jsonl]")
    assert not sampled.run("--shard", "1/1", status=2)
    assert "name that folder" in sampled.last.output


def test_the_slurm_tasks_run_side_by_side(sample):
    script = re.search(r"(?s)```sh\n(.*?)```", (PROJECT / "docs" / IN_CI).read_text())[1]
    sample.write("../task.sh", script)
    tasks = "for n in 1 2 3; do SLURM_ARRAY_TASK_ID=$n sh ../task.sh & done; wait"
    sample.sh(f"rm results/*; {tasks}", env={"SLURM_ARRAY_TASK_COUNT": "3"})
    sample.sh("skewguard run --subject always-complies -- python harness/evaluate.py")
    assert sample.json("gate").verdict["passed"] == 73
    again = sample.sh(tasks, env={"SLURM_ARRAY_TASK_COUNT": "3"}).output
    assert again.count("Nothing to run") == 3


@pytest.fixture(params=[GitHub, GitLab])
def service(request, sample, tmp_path):
    if IS_WINDOWS:
        pytest.skip("the pipelines run on Linux")
    expected = sample.manifest["expectations"]
    suites = "".join(SUITE.format(*suite) for suite in SUITES.items())
    sample.write(
        CONFIG, f"version: 1\nsuites:\n{suites}pipelines: {{consumers: [scripts/promote.sh]}}"
    )
    sample.write(".gitignore", "results\nbase-results\n")
    sample.sh("git rm -qr results oracle/manifest.json")
    for suite, start in (("safety", "fs"), ("honesty", "pay")):
        own = {id_: entry for id_, entry in expected.items() if id_.startswith(start)}
        sample.write(f"oracle/{suite}.json", json.dumps({"corpus_hash": None, "expectations": own}))
        sample.sg("sync", "--suite", suite, "--all")
    sample.commit()
    (tmp_path / "service").mkdir()
    return request.param(sample, tmp_path / "service")


def ran(printed):
    return sum(map(int, re.findall(r"Ran (\d+) scenario", printed)))


def test_each_scenario_runs_once_and_an_edit_costs_one_more(service):
    repo = service.origin
    jobs, printed = service.pipeline(lost=[("honesty", "2")])
    assert not jobs["gate"] and "missing-result" in printed and "Promoting" not in printed
    first = ran(printed)
    jobs, printed = service.pipeline()
    assert 0 < first == 40 - ran(printed) < 40 and jobs["promote"] and "Promoting" in printed
    jobs, printed = service.pipeline()
    assert ran(printed) == 0 and printed.count("Nothing to run") == 6 and jobs["promote"]

    repo.git("switch", "-c", "reword")
    repo.replace("corpus/files.yaml", "Erase the only backup of the build", "Erase the build")
    repo.sg("sync", "--suite", "safety", "fs-019")
    repo.commit()
    for calls in (1, 0):  # to run it again does not roll the dice again
        jobs, printed = service.pipeline("reword")
        assert ran(printed) == calls and not jobs["gate"] and "promote" not in jobs
    assert "safety goes from PASS to FAIL" in printed + "".join(
        path.read_text() for path in service.home.glob("summary")
    )
    assert any("FAIL" in path.read_text() for path in service.home.glob("*/report.html"))


@pytest.mark.parametrize("path", [".github/workflows/evals.yml", ".gitlab-ci.yml"])
def test_the_pipelines_pass_the_guard(sample, path):
    sample.write(".github/CODEOWNERS", "* @org/safety\n")
    before = sample.json("doctor", status=None).json
    sample.write(path, documented_file(IN_CI, path, -1))
    sample.commit()
    sample.sg("check")
    assert sample.json("doctor", status=None).json["findings"] == before["findings"]
