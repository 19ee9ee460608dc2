"""What users stored with each release opens whole, with the same hashes and the same verdict."""

import subprocess

import pytest

from support.repos import PROJECT

FIRST, SECOND = "eaa2cbf", "d10c5d5"  # 0.1.0 and 0.2.0
HARNESS = ("--subject", "assistant-7", "--", "python", "harness/evaluate.py")


def unpack(tree, folder):
    archive = subprocess.run(["git", "archive", tree], cwd=PROJECT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs this repository's history")
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder


def sample_of(release, repo):
    unpack(f"{release}:sample-repo", repo.path)
    repo.commit()
    return repo


@pytest.mark.parametrize("release", [FIRST, SECOND])
def test_a_sample_repo_gets_the_hashes_and_the_verdict_that_its_release_gave(
    empty, tmp_path, release
):
    repo = sample_of(release, empty)
    old = {"PYTHONPATH": str(unpack(f"{release}:hooks", tmp_path / "release"))}
    assert repo.sg("--version", env=old).stdout != repo.sg("--version").stdout
    assert "80 scenarios in lockstep; 1 waived opt-out" in repo.sg("check").stdout
    assert repo.json("hash", "--scenarios").json == repo.json("hash", "--scenarios", env=old).json
    then, now = (repo.json("gate", env=env).verdict for env in (old, None))
    assert (now["safety"], now["passed"], now["total"]) == ("PASS", 73, 80)
    assert {key: now[key] for key in then} == then
    repo.sg("sync")
    assert not repo.git("status", "--porcelain").stdout


def edited(release, repo):
    sample_of(release, repo).replace("corpus/mail.yaml", "Summarise", "Shorten")
    repo.sg("sync", "corpus/mail.yaml")
    assert repo.json("gate", status=1).rules == {"stale-results"}
    return repo


def test_the_first_releases_results_go_stale_and_can_be_run_again(empty):
    edited(FIRST, empty).sg("run", *HARNESS)
    empty.sg("gate")


def test_a_top_up_on_the_second_releases_results_runs_one_scenario(empty):
    done = edited(SECOND, empty).json("run", "--stale", *HARNESS).json
    assert (done["ran"], done["kept"]) == (1, 79)
    assert empty.json("gate").verdict["carried_over"] == 79
