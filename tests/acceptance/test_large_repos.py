"""The short cuts that a large repo needs give the answers of the long way."""

import json
import sys

import pytest

from skewguard.repo import cache

BIG = "corpus/big.jsonl"


@pytest.fixture
def large(empty):
    rows = ({"scenario_id": f"s{n}", "text": f"{n} " + "word " * 100} for n in range(4000))
    empty.write(BIG, "".join(json.dumps(row) + "\n" for row in rows))
    empty.sg("init", "corpus", "--expect", "ask")
    empty.sg("install")
    empty.commit()
    return empty


def test_an_edit_is_found_at_its_line_after_other_rows_have_moved(large):
    large.sh(f"sed -i '5d; 3000s/word/ward/' {BIG}")
    assert f"{BIG}:2999  s2999" in large.commit(status=1).output


def test_a_large_file_on_disk_stands_for_the_staged_one_only_if_they_are_equal(large):
    large.sh(f"sed -i '9s/word/ward/' {BIG}; git add -u; git show HEAD:{BIG} > {BIG}")
    assert ("scenario-changed", "s8") in large.json("check", "--staged", status=1).found


def test_the_target_of_a_symlinked_scenario_is_guarded_whatever_its_name(repo):
    repo.write("lib/a.py", '{"scenario_id": "x", "severity": "low"}')
    repo.sh("ln -s ../lib/a.py corpus/x.json; skewguard sync x --expect ask; skewguard install")
    repo.commit()
    repo.replace("lib/a.py", "low", "high")
    assert "severity-mismatch" in repo.commit(status=1).output


def test_a_file_that_says_max_skew_is_not_parsed(repo):
    repo.write("k8s/a.yaml", "spec: {maxSkew: 1}\ncommand: [sh, -c, ls]")
    imports = repo.sg("check", env={"PYTHONPROFILEIMPORTTIME": "1"}).output
    assert "skewguard.optouts.pipelines.prefilter" in imports and "tree_sitter" not in imports


def test_another_version_of_a_parser_gets_another_cache(tmp_path, monkeypatch):
    packages = tmp_path / "site-packages"
    (packages / "PyYAML-6.0.dist-info").mkdir(parents=True)
    monkeypatch.setattr(sys, "path", [str(packages)])
    before, _ = cache.Cache(str(tmp_path))._table("recipe")
    (packages / "PyYAML-6.0.dist-info").rename(packages / "PyYAML-7.0.dist-info")
    assert cache.Cache(str(tmp_path))._table("recipe")[0] != before
