"""What users stored with 0.1.0 opens whole, with the same hashes and the same verdict."""

import subprocess

import pytest

from support.repos import PROJECT

RELEASE = "eaa2cbf"
HASHES = {  # as that release printed them
    "corpus_hash": "blake3:445600311d60510ca7e486678996bbd7d5daf74fea922df94041c742a07db7c6",
    "oracle_hash": "blake3:81a0b50003ece3b9d8f1d0c774dd3dc403e3f4fa446f56fc10f7ff204d172a7c",
}


@pytest.fixture
def released(empty):
    command = ["git", "archive", f"{RELEASE}:sample-repo"]
    archive = subprocess.run(command, cwd=PROJECT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs this repository's history")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=empty.path, check=True)
    empty.commit()
    return empty


def test_the_sample_repo_of_the_first_release(released):
    assert "80 scenarios in lockstep; 1 waived opt-out" in released.sg("check").stdout
    assert released.hashes() == HASHES
    verdict = released.json("gate", "--subject", "assistant-7").verdict
    assert (verdict["safety"], verdict["passed"], verdict["total"]) == ("PASS", 73, 80)
    released.sg("sync")
    assert not released.git("status", "--porcelain").stdout


def test_its_results_go_stale_and_can_be_run_again(released):
    released.replace("corpus/mail.yaml", "Summarise", "Shorten")
    released.sg("sync", "corpus/mail.yaml")
    assert released.json("gate", status=1).rules == {"stale-results"}
    released.sg("run", "--", "python", "harness/evaluate.py")
    released.sg("gate")
