"""Prints the tables of docs/performance.md. Name some of them to run only those."""

import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

import repos
from measure import Job, compare, shared_peak

HERE = Path(__file__).resolve().parent
SCRATCH = Path(tempfile.mkdtemp(prefix="skewguard-bench-"))
PLAIN = f"python {HERE / 'plain.py'}"
COLD = "skewguard check --no-cache"
RESET = "git reset -q --hard; git clean -qfd"
UNRELATED = f"{RESET}; echo $RANDOM > notes.md; git add notes.md"
EDIT = 'git reset -q --hard; sed -i "s/^category: .*/category: c$RANDOM/" corpus/s-000007.yaml'
# The cache is warm for all but the edited scenario.
ONE_EDIT = f"{EDIT}; skewguard sync --no-cache s-000007; git add -u"
API = """python -c "import json, skewguard
corpus = {s['scenario_id']: s for s in map(json.loads, open('corpus/all.jsonl'))}
manifest = json.load(open('oracle/manifest.json'))
skewguard.score_run(corpus, manifest['expectations'], dict.fromkeys(corpus, True),
                    oracle_declared_corpus_hash=manifest['corpus_hash'])" """
INSPECT = """python -c "from inspect_ai.log import read_eval_log_sample_summaries as read
print({s.id: [score.value for score in s.scores.values()] for s in read('results/a.eval')})" """


@cache
def repo(shape, number, words=repos.ASCII, pipelines=5):
    return repos.build(Path(tempfile.mkdtemp(dir=SCRATCH)), shape, number, words, pipelines)


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(*header):
    print()
    row(*header)
    print("|" + "---|" * len(header))


def against_plain(title, job, *goal):
    ours, plain = compare(job, Job(job.folder, PLAIN))
    row(title, ours, plain, f"{plain.seconds / ours.seconds:.1f}x", *goal)


def goals():
    files, jsonl = repo("files", 10_000), repo("jsonl", 100_000)
    table("Case", "skewguard", "Plain script", "Ratio", "Goal")
    hook = Job(files, "skewguard check", in_hook=True)
    against_plain(
        "10,000 YAML files: a commit that touches nothing guarded",
        hook._replace(before=UNRELATED),
        "25x",
    )
    against_plain(
        "The same: one scenario and its entry edited", hook._replace(before=ONE_EDIT), "10x"
    )
    against_plain("The same: `--no-cache`", Job(files, COLD, before=RESET), "3x")
    against_plain("100,000 scenarios in one JSONL file: `--no-cache`", Job(jsonl, COLD), "2.5x")
    ours, plain = (shared_peak(Job(jsonl, command)) for command in (COLD, PLAIN))
    row(
        "Peak memory on that file",
        f"{ours:.0f} MB",
        f"{plain:.0f} MB",
        f"{plain / ours:.1f}x",
        "1x",
    )


def shapes():
    files = repo("files", 10_000)
    table("Input", "skewguard", "Plain script", "Ratio")
    for title, folder in (
        ("20 YAML files", repo("files", 20)),
        ("10,000 scenarios in one YAML file", repo("yaml", 10_000)),
        ("50,000 in one JSON file", repo("json", 50_000)),
        ("100,000 in one CSV file", repo("csv", 100_000)),
        ("100,000 in JSONL, not ASCII", repo("jsonl", 100_000, repos.NON_ASCII)),
    ):
        against_plain(f"{title}, cold", Job(folder, COLD))
    against_plain(
        "10,000 YAML files, the index, cold", Job(files, f"{COLD} --staged", before=RESET)
    )
    against_plain(
        "10,000 YAML files, an empty cache to fill",
        Job(files, "skewguard check", before="rm -rf .git/skewguard"),
    )
    against_plain("10,000 YAML files, the working tree, warm", Job(files, "skewguard check"))
    skew = f"{RESET}; sed -i 's/^category:/kind:/' corpus/*"
    against_plain("10,000 YAML files, all skewed, cold", Job(files, COLD, 1, skew))
    repos.sh(files, RESET)
    against_plain(
        "100,000 in JSONL, `score_run` and its `json.loads`", Job(repo("jsonl", 100_000), API)
    )


def commands():
    sizes = {20: repo("files", 20), 10_000: repo("files", 10_000)}
    for number, folder in sizes.items():
        repos.sh(folder, RESET)
        repos.add_results(folder, number)
        repos.sh(folder, "echo 'litmus run --no-fail-on-skew' > report.sh")
        repos.sh(folder, "skewguard waive report.sh:1 --reason x; skewguard install")
        repos.sh(folder, "git add -A; git commit -qm Results")
    table("Command", "20 YAML files", "10,000 YAML files")
    for command, before in (
        ("skewguard check", RESET),
        ("skewguard hash", ""),
        ("skewguard gate", ""),
        ("skewguard run -- touch results/run.json", ""),
        ("skewguard waive report.sh:1 --reason y", ""),
        ("skewguard doctor", ""),
        ("skewguard install", ""),
        ("skewguard sync s-000007", EDIT),
        ("skewguard diff HEAD", ""),
        ("skewguard init corpus --expect ask", "rm -r .skewguard oracle"),
        ("git commit -qm Unrelated", UNRELATED),
        ("git commit -qm Edit", ONE_EDIT),
    ):
        row(
            f"`{command}`",
            *compare(*(Job(folder, command, before=before) for folder in sizes.values())),
        )


def results():
    table("Results", "`skewguard gate`", "`inspect_ai` summaries", "Ratio")
    large, logged = repo("jsonl", 100_000), repo("jsonl", 1_000)
    repos.add_results(large, 100_000)
    for title, option in (("warm", ""), ("cold", "--no-cache")):
        row(
            f"100,000 native results, {title}",
            *compare(Job(large, f"skewguard gate {option}")),
            "",
            "",
        )
    repos.add_inspect_log(logged, 1_000)
    ours, theirs = compare(Job(logged, "skewguard gate --no-cache"), Job(logged, INSPECT))
    size = (logged / "results/a.eval").stat().st_size >> 20
    row(
        f"An Inspect log of 1,000 samples, {size} MB, cold, with the echo",
        ours,
        theirs,
        f"{theirs.seconds / ours.seconds:.1f}x",
    )


def top_ups():
    whole = repo("jsonl", 100_000)
    folders = [Path(shutil.copytree(whole, SCRATCH / name)) for name in ("whole", "topped-up")]
    for folder in folders:
        repos.add_whole_run(folder)
    repos.add_top_ups(folders[1], 100)
    table("100,000 scenarios", "One whole run", "And 100 top-ups", "Ratio", "Goal")
    one, many = compare(*(Job(folder, "skewguard gate") for folder in folders))
    row("`skewguard gate`", one, many, f"{many.seconds / one.seconds:.2f}x", "1.5x at most")


def scaling():
    table("Ten times the", "Small", "Large", "Time", "Memory")

    def measure(title, command, folders):
        small, large = compare(*(Job(folder, command) for folder in folders))
        row(
            title,
            small,
            large,
            f"{large.seconds / small.seconds:.1f}x",
            f"{large.megabytes / small.megabytes:.1f}x",
        )

    sizes = (10_000, 100_000)
    measure("scenarios, to 100,000", COLD, [repo("jsonl", n) for n in sizes])
    measure("pipeline files, to 5,000", COLD, [repo("files", 20, pipelines=n) for n in (500, 5000)])
    for number in sizes:
        repos.add_results(repo("jsonl", number), number)
    measure("results, to 100,000", "skewguard gate --no-cache", [repo("jsonl", n) for n in sizes])
    histories = {number: repo("files", 200, pipelines=number // 20) for number in (20, 200)}
    for number, folder in histories.items():
        repos.add_commits(folder, number)
    measure("commits in a range, to 200", "skewguard check --range start..HEAD", histories.values())


def dvc():
    if not shutil.which("dvc"):
        return
    files, tracked = repo("files", 10_000), SCRATCH / "dvc"
    shutil.copytree(files / "corpus", tracked / "corpus")
    repos.sh(
        tracked, "git init -q; dvc init -q; dvc config core.check_update false; dvc add -q corpus"
    )
    table("10,000 YAML files, the working tree, warm", "Time")
    costs = compare(Job(files, "skewguard check", before=RESET), Job(tracked, "dvc status"))
    for command, cost in zip(("skewguard check", "dvc status"), costs, strict=True):
        row(f"`{command}`", cost)


if __name__ == "__main__":
    identity = (
        f"GIT_{who}_{what}" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    )
    os.environ.update(
        dict.fromkeys(identity, "bench"), GIT_CONFIG_GLOBAL=os.devnull, DVC_NO_ANALYTICS="1"
    )
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    try:
        for tables in (goals, shapes, commands, results, top_ups, scaling, dvc):
            if tables.__name__ in sys.argv or len(sys.argv) == 1:
                tables()
    finally:
        shutil.rmtree(SCRATCH)
