"""The action, the sample's workflows, and the package as users install it."""

import re
import sys

import pytest
import yaml

from support.repos import PROJECT, SCENARIOS, Repo, documented_file, needs


@pytest.fixture
def workflows(sample):
    sample.copy(PROJECT / "action.yml")
    text = documented_file("ci.md", ".github/workflows/skewguard.yml")
    sample.write(".github/workflows/skewguard.yml", re.sub("OWNER/skewguard@.*", "./", text))
    return sample


@needs("actionlint")
def test_actionlint(workflows):
    workflows.run("actionlint")
    workflows.replace(".github/workflows/skewguard.yml", "base:", "bass:")
    workflows.run("actionlint", status=1)  # so it does read the action


def test_zizmor(workflows):
    workflows.replace(".github/workflows/skewguard.yml", "./", f"org/skewguard@{workflows.head}")
    assert "No findings" in workflows.run("zizmor", "--offline", ".").output


def test_the_actions_steps(repo, published, tmp_path):
    base, summary = repo.head, tmp_path / "summary.md"
    steps = yaml.safe_load((PROJECT / "action.yml").read_text())["runs"]["steps"]
    inputs = {"${{ inputs.directory }}": ".", "${{ inputs.base }}": base}
    runner = {
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_ACTION_PATH": published[0].removeprefix("file://"),
        "GITHUB_STEP_SUMMARY": str(summary),
    }

    def run(step, status):
        env = {**runner, **{name: inputs[value] for name, value in step.get("env", {}).items()}}
        return repo.run("bash", "-eo", "pipefail", "-c", step["run"], env=env, status=status)

    for step in steps:
        run(step, 0)
    repo.skew()
    repo.commit()
    assert "::error file=corpus/files.yaml,line=7" in run(steps[1], 1).stdout
    run(steps[2], 1)
    assert "1 scenario changed" in summary.read_text() and "scenario-changed" in summary.read_text()


def test_the_gitlab_job(repo):
    script = "\n".join(
        yaml.safe_load(documented_file("ci.md", ".gitlab-ci.yml"))["skewguard"]["script"]
    )
    env = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": repo.head}
    repo.sh(script, env=env)
    repo.skew()
    repo.commit()
    repo.sh(script, env=env, status=1)


@pytest.mark.parametrize(("model", "status"), [("assistant-7", 0), ("assistant-8", 1)])
def test_one_models_results_cannot_promote_another(sample, model, status):
    steps = yaml.safe_load(sample.read(".github/workflows/promote.yml"))["jobs"]["promote"]["steps"]
    script = "\n".join(step["run"] for step in steps if "name" in step)
    assert ("Promoting" in sample.sh(script, env={"MODEL": model}, status=status).stdout) == (
        status == 0
    )


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_elsewhere_it_adopts_a_corpus_and_refuses_skew(
    empty, published, tmp_path, source
):
    url, revision = published
    outside = Repo(tmp_path)
    requirement = f"git+{url}@{revision}"
    if source == "wheel":
        outside.run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", requirement)
        (requirement,) = tmp_path.glob("*.whl")
    outside.run(sys.executable, "-m", "venv", "venv")
    outside.run("venv/bin/pip", "install", "-q", requirement)
    assert list(tmp_path.glob("venv/lib/*/site-packages/skewguard/py.typed"))
    empty.write("corpus/files.yaml", SCENARIOS)
    advice = empty.run(tmp_path / "venv/bin/skewguard", "init", "--expect", "ask").stdout
    assert (f"repo: {url}" in advice and revision in advice) == (source == "git")
    empty.run(tmp_path / "venv/bin/skewguard", "install")
    empty.commit()
    empty.skew()
    empty.commit(status=1)
