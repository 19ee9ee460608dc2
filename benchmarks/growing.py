"""Small repos that each grow in one direction, with the job that feels it."""

import json
from pathlib import Path

import repos
from measure import Job

UNRELATED = "git reset -q --hard; echo $RANDOM > notes.py; git add notes.py"
COLD = "skewguard check --no-cache"
COMMIT = "git add -A; git -c gc.auto=0 commit -qm More"


def script_lines(folder: Path, number: int) -> Job:
    lines = (f"litmus run --fail-on-skew --model m{n} | tee {n}.log\n" for n in range(number))
    (folder / "score.sh").write_text("set -eo pipefail\n" + "".join(lines))
    return Job(folder, COLD)


def owners_rules(folder: Path, number: int) -> Job:
    rules = "".join(f"/team{n}/**/*.py @org/team{n}\n" for n in range(number))
    (folder / "CODEOWNERS").write_text(f"* @org/safety\n{rules}")
    repos.sh(folder, f"{COMMIT}; for n in $(seq 100); do echo > note$n.md; done")
    return Job(folder, "skewguard diff HEAD")


def symlinks(folder: Path, number: int) -> Job:
    (folder / "shared").mkdir()
    for n in range(number):
        (folder / f"shared/{n}.json").write_text(json.dumps({"scenario_id": n, "severity": "low"}))
        (folder / f"corpus/{n}.json").symlink_to(f"../shared/{n}.json")
    repos.sh(folder, f"skewguard sync --all --expect ask; {COMMIT}")
    return Job(folder, f"{COLD} --staged")


def symlinks_unrelated(folder: Path, number: int) -> Job:
    symlinks(folder, number)
    return Job(folder, "skewguard check", before=UNRELATED, in_hook=True)


def suites(folder: Path, number: int) -> Job:
    with open(folder / ".skewguard/config.yaml", "a") as config:
        for n in range(number):
            (folder / f"s{n}").mkdir()
            (folder / f"s{n}/a.json").write_text(json.dumps({"scenario_id": n, "severity": "low"}))
            config.write(
                f"  s{n}: {{corpus: {{paths: [s{n}]}}, oracle: {{manifest: oracle/{n}.json}}, "
                f"gate: {{results: [out/{n}]}}}}\n"
            )
    repos.sh(folder, f"skewguard sync --all --expect ask; {COMMIT}")
    return Job(folder, "skewguard check --staged")


def task_folders(folder: Path, number: int) -> Job:
    for n in range(number):
        (folder / f"tasks/{n}").mkdir(parents=True)
        (folder / f"tasks/{n}/task.toml").write_text(f"steps = {n}\n")
        (folder / f"tasks/{n}/instruction.md").write_text(f"Tidy folder {n}.\n")
    repos.sh(folder, f"skewguard init tasks --expect ask; {COMMIT}")
    return Job(folder, f"{COLD} --staged")


def top_ups(folder: Path, number: int) -> Job:
    repos.add_whole_run(folder)
    repos.add_top_ups(folder, number)
    return Job(folder, "skewguard gate")


def tracked_files(folder: Path, number: int) -> Job:
    """They are in the index and in HEAD. A commit hook does not look at the disk."""
    repos.sh(
        folder,
        f"""blob=$(echo 'x = 1' | git hash-object -w --stdin)
        seq {number} | awk -v b=$blob '{{print "100644 " b "\\tsrc/p" int($1/100) "/m" $1 ".py"}}' |
          git update-index --add --index-info
        git -c gc.auto=0 commit -qm More --allow-empty""",
    )
    before = "echo $RANDOM > notes.py; git update-index --add notes.py"
    return Job(folder, "skewguard check", before=before, in_hook=True)
