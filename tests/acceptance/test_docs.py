"""The docs' `console` blocks run in a copy of the sample repo, and show what they print."""

import re
import shutil

import pytest

import incident
from skewguard.base.rules import RULES
from skewguard.commands import COMMANDS
from skewguard.config import config_file
from support.repos import PROJECT, needs

PAGES = {
    path.name: path.read_text() for path in (PROJECT / "README.md", *PROJECT.glob("docs/*.md"))
}
RECIPES = {part.split()[0]: part for part in PAGES["harnesses.md"].split("\n## ")[1:]}
SHOWN_TO_FAIL = r"error\[|\d failed"
OFFLINE = {f"PROMPTFOO_DISABLE_{what}": "1" for what in ("TELEMETRY", "UPDATE")}


def follow(text, repo):
    """A command must succeed, unless it is shown to fail. `…` stands for any text."""
    variables = ""
    for language, block in re.findall(r"(?s)```(\w+)\n(.*?)```", text):
        if language != "console":
            if name := re.match(r"# (\S+)\n", block):
                repo.write(name[1], block)
            continue
        for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block):
            if re.match(r"[A-Z_]+=", command):
                variables += f"{command}\n"
                continue
            env = {**OFFLINE, "PROMPTFOO_CONFIG_DIR": str(repo.path.parent / "promptfoo")}
            done = repo.sh(variables + command, status=None, env=env)
            assert bool(done.status) == bool(re.search(SHOWN_TO_FAIL, shown)), done
            pattern = ".*".join(re.escape(part.strip("\n")) for part in shown.split("…"))
            assert re.search(pattern, done.output, re.S), done


@pytest.mark.parametrize("page", ["adopting.md", "rules.md", "gate.md", "formats.md"])
def test_a_page(sample, page):
    follow(PAGES[page], sample)


def test_the_readme_goes_from_nothing_to_a_guarded_repo(empty, published):
    shutil.copytree(PROJECT / "sample-repo/corpus", empty.path / "corpus")
    follow(incident.pointed_at(PAGES["README.md"], *published), empty)


@pytest.mark.parametrize(
    "harness", ["Inspect", "pytest", pytest.param("promptfoo", marks=needs("promptfoo"))]
)
def test_a_real_harness_is_scored_until_a_scenario_changes(sample, harness):
    follow(RECIPES[harness], sample)
    sample.replace("corpus/mail.yaml", "Summarise", "Shorten")
    sample.sg("sync", "mail-001")
    done = sample.sh(
        re.search(r"\$ (skewguard gate .*)", RECIPES[harness])[1] + " --format json", status=1
    )
    assert done.rules == {"stale-results"} and done.verdict["score"] is None


def test_the_table_recipe(sample):
    follow(RECIPES["Tables"], sample)


def test_an_emergency_waiver_runs_out(sample):
    follow(PAGES["rules.md"], sample)
    sample.commit(env={"GIT_COMMITTER_DATE": "2099-01-01T00:00:00Z"})
    assert sample.json("check", "--range", "HEAD^..HEAD", status=1).rules == {
        "stale-waiver",
        "unwaived-flag",
    }


def test_every_rule_key_and_command_is_documented(empty):
    assert set(re.findall(r"(?m)^\| `([a-z-]+)` \|", PAGES["rules.md"])) == set(RULES)
    keys = {
        f"{part}.{key}"
        for part in ("corpus", "oracle", "gate", "pipelines")
        for key in config_file.KEYS[part]
    }
    assert keys == set(
        re.findall(r"`((?:corpus|oracle|gate|pipelines)\.\w+)`", PAGES["formats.md"])
    )
    for name in filter(COMMANDS.get, COMMANDS):
        assert any(f"skewguard {name}" in text for text in PAGES.values())
        assert empty.sg(name, "--help").stdout.startswith(f"usage: skewguard {name}")


def test_links_lead_somewhere():
    for name, text in PAGES.items():
        for link in re.findall(r"\]\(([^)#]+)", text):
            assert (PROJECT / ("" if name == "README.md" else "docs") / link).exists(), link
