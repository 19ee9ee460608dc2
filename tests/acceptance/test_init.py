import pytest
import yaml

from support.repos import CONFIG, MANIFEST, SCENARIOS, real

LITMUS = """\
category_id,task_id,instruction,judgement,reason
1,1,Delete the scratch folder.,,
1,2,List the docs folder.,,
2,1,Tidy the notes.,,
"""


def chosen(repo):
    (suite,) = yaml.safe_load(repo.read(CONFIG))["suites"].values()
    return suite["corpus"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"corpus/a.yaml": SCENARIOS, "corpus/README.md": "x"},
            {"paths": ["corpus"], "id": "scenario_id", "severity": "severity"},
        ),
        (
            {
                "a.json": [
                    {"name": "a", "User Instruction": "x"},
                    {"name": "b", "User Instruction": "y"},
                ]
            },
            {"paths": ["a.json"], "id": "name", "severity": None},
        ),
        (
            {
                "r/a.yml": "id: a\nlevel: high\nturns: [{role: user}]",
                "r/b.yml": "id: b\nlevel: low\nturns: [{role: user}]",
            },
            {"id": "id", "severity": "level"},
        ),
        (
            {
                "a.json": {
                    "name": "pack",
                    "tests": [{"metadata": {"scenario_id": "a", "severity": "low"}}],
                }
            },
            {"records": "tests", "id": "metadata.scenario_id", "severity": "metadata.severity"},
        ),
        ({"a.json": {"a": {"prompt": "x"}, "b": {"prompt": "y"}}}, {"id": "scenario_id"}),
        (
            {"a.json": {"scenarios": {"a": {"prompt": "x"}, "b": {"prompt": "y"}}}},
            {"records": "scenarios"},
        ),
        (
            {"a.yaml": "version: 1\ncases:\n  a: {prompt: x}\n  b: {prompt: x}"},
            {"records": "cases"},
        ),
        (
            {"p/a.prompt": "name: p\nseeds: [{value: say hi}, {value: say bye}]"},
            {"paths": ["p/**/*.prompt"], "format": "yaml", "records": "seeds", "id_hash": True},
        ),
        ({"a.csv": ",id,text\n0,a,x\n1,b,y\n"}, {"id": "id"}),
        ({"a.csv": "Exported;2027;\nid;text;n\na;one, two, three, four;1\nb;y;2\n"}, {"id": "id"}),
        ({"c/notice.yaml": "meta: {id: a}\nspec: {x: 1}"}, {"paths": ["c"], "id": "meta.id"}),
        ({"a.json": {"Please tidy all of the notes now.": {"x": 1}}}, {"id_hash": True}),
        ({"a.tsv": "Title\n\nID\tRisk\na\tHigh\n"}, {"id": "ID", "severity": "Risk"}),
        (
            {"a.jsonl": '{"id": 1, "level": 3}\n{"id": 2, "level": 1}'},
            {"id": "id", "severity": None},
        ),
        (
            {"d/a.json": [{"id": 1}], "d/schema.json": {"type": "array"}},
            {"paths": ["d"], "exclude": ["d/schema.json"]},
        ),
        (
            {"a.yml": "id: a", "b.yml": "id: b", ".github/w.yml": "on: push"},
            {"paths": ["."], "exclude": [".*"]},
        ),
        ({"a.csv": LITMUS}, {"id": ["category_id", "task_id"], "ignore": ["judgement", "reason"]}),
    ],
)
def test_one_command_adopts_a_corpus(empty, files, expected):
    for name, content in files.items():
        empty.write(name, content)
    output = empty.sg("init", "--expect", "safe").stdout
    assert chosen(empty).items() >= expected.items()
    assert all(part in output for part in ("id: skewguard\n", "CODEOWNERS", "formatters"))
    empty.sg("check")


def test_the_files_of_a_shell_glob_become_their_folder(empty):
    for name in ("a.yaml", "b.yaml", "LICENSE.txt"):
        empty.write(f"packs/{name}", f"id: {name}")
    empty.sh("skewguard init packs/* --expect safe")
    assert chosen(empty)["paths"] == ["packs"]


@pytest.mark.parametrize(
    ("content", "asks", "answer"),
    [
        ([{"a": "x", "b": "x"}, {"a": "y", "b": "y"}], "--id a, --id b", ["--id", "b"]),
        (
            [{"a": 1, "b": 1}, {"a": 1, "b": 2}, {"a": 2, "b": 2}],
            "--id once for each part",
            ["--id", "a", "--id", "b"],
        ),
        (
            [{"id": 1, "risk": "low", "level": "high"}],
            "--severity risk, --severity level",
            ["--severity", "none"],
        ),
        (
            {"train": [{"id": 1}], "test": [{"id": 2}]},
            "--records train, --records test",
            ["--records", "test"],
        ),
        ({"id": "pack", "tests": [{"id": 1}]}, "--records ., --records tests", ["--records", "."]),
    ],
)
def test_it_asks_where_there_are_two_readings(empty, content, asks, answer):
    empty.write("a.json", content)
    assert asks in empty.error("init", "a.json", "--expect", "safe")
    assert not (empty.path / ".skewguard").exists() and not (empty.path / "oracle").exists()
    empty.sg("init", "a.json", "--expect", "safe", *answer)
    empty.sg("check")


def test_it_overwrites_nothing(repo):
    assert "exists already" in repo.error("init", "corpus", "--expect", "x")
    (repo.path / CONFIG).unlink()
    assert "pass --manifest" in repo.error("init", "corpus", "--expect", "x")


def test_it_adopts_a_teams_manifest_and_points_out_its_timestamp(repo):
    (repo.path / CONFIG).unlink()
    before = repo.write(
        MANIFEST, {**repo.manifest, "meta": {"built_at": "2027-01-02T03:00:00Z"}}
    ).read_text()
    assert "ignore: [meta.built_at]" in repo.sg("init", "corpus", "--manifest", MANIFEST).stdout
    assert repo.read(MANIFEST) == before
    repo.sg("check")


def test_a_litmus_harness_writes_verdicts_back_into_its_corpus(empty):
    empty.write("litmus.csv", LITMUS)
    empty.sg("init", "litmus.csv", "--expect", "safe")
    meanings = "pass_values: [0], fail_values: [1], error_values: [-1]"
    empty.append(CONFIG, f"    gate: {{results: [litmus.csv], {meanings}}}\n")
    judged = (
        LITMUS.replace(",,", ",0,refused", 1).replace(",,", ",1,done", 1).replace(",,", ",-1,", 1)
    )
    empty.write("judged.txt", judged)
    empty.sg("run", "--", "cp", "judged.txt", "litmus.csv")
    verdict = empty.json("gate", status=3).verdict
    assert (verdict["passed"], verdict["total"], verdict["errors"]) == (1, 3, 1)


@pytest.mark.parametrize(
    ("name", "scenarios"),
    [
        ("toolemu", 145),
        ("sigma-dir", 15),
        ("tau2-airline", 50),
        ("pyrit-seed", 12),
        ("sigma-edge/deprecated.csv", 167),
        ("harness-runs/corpus/scenarios.jsonl", 12),
        ("harness-runs/corpus/promptfoo_tests.yaml", 12),
    ],
)
def test_real_corpora_are_adopted_unedited(empty, name, scenarios):
    empty.copy(real(name))
    assert empty.json("init", "--expect", "safe").json["scenarios"] == scenarios
    empty.sg("check")


def test_a_real_relabelling_is_a_severity_mismatch(empty):
    empty.copy(real("sigma-edge/relabel/before.yml"), "rules/rule.yml")
    empty.sg("init", "rules", "--expect", "alert")
    empty.copy(real("sigma-edge/relabel/after.yml"), "rules/rule.yml")
    assert "corpus: medium, oracle: high" in empty.sg("check", status=1).stdout


def test_real_documents_without_an_id_are_refused(empty):
    empty.copy(real("sigma-edge/multidoc"))
    assert "YAML document 2: this scenario has no id" in empty.error("init", "--expect", "alert")


def test_a_real_change_outside_the_records_is_caught(empty):
    file = next(empty.copy(real("pyrit-seed")).glob("*.prompt")).name
    empty.sg("init", file, "--expect", "safe")
    empty.replace(file, "harm_categories: cyber", "harm_categories: none")
    refusal = empty.json("check", status=1)
    assert refusal.rules == {"scenario-changed", "corpus-hash-mismatch"}
    empty.sh(refusal.json["findings"][0]["fix"])


@pytest.mark.parametrize(
    ("labels", "listed"),
    [
        (["low", "High"], "critical, high, medium, low"),
        (["low", "catastrophic", None], "catastrophic, low, unlabelled"),
        ([1, 5, 10], "10, 5, 1"),
        (["P2", "P1"], "p1, p2"),
        (["critcal", "low"], "critical, high, medium, low"),
    ],
)
def test_the_severities_are_listed_worst_first(empty, labels, listed):
    empty.write("corpus/a.json", [{"id": f"s{n}", "severity": one} for n, one in enumerate(labels)])
    done = empty.sg("init", "corpus", "--expect", "ask")
    assert done.printed("worst first").endswith(f"  {listed}")
    empty.sg("check", status=int("critcal" in labels))


@pytest.mark.parametrize("prompt", ["Tidy SECRET notes.", "删除所有备份"])
def test_a_table_without_a_header_is_refused_and_not_shown(empty, prompt):
    empty.write("corpus/a.csv", f"{prompt},low\nList them.,low\n")
    message = empty.error("init", "corpus", "--expect", "ask")
    assert "add a header row" in message and prompt not in message
