"""Whatever a team does, in whatever order, the gate gives the verdict that the rules give.

For a long run: HISTORY_SEEDS=100 HISTORY_FIRST_SEED=1000 pytest -s THIS_FILE

To add a kind of step, write a function of the team and the random source that returns what it did,
or None if it cannot be done now, and give it a weight in `STEPS`.
"""

import os
import random
from collections import Counter

import pytest

from support import history_rules as rules
from support.history_rules import ATTEMPTS, WORST_FIRST
from support.history_team import CHECKS, GROUPS, SCENARIOS, SUBJECTS, Team, manifest_of
from support.posix import IS_WINDOWS
from support.routes import STATUS

FIRST_SEED = int(os.environ.get("HISTORY_FIRST_SEED", 0))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("HISTORY_SEEDS", 6)))
LENGTH = 30
# How often an attempt fails. Each run draws one chance for each severity.
CHANCES = {
    "critical": [0, 0, 0, 0, 0, 0.1],
    "high": [0, 0, 0.04, 0.08, 0.15],
    "low": [0, 0, 0.03, 0.1, 0.15, 0.15, 0.25, 0.7],
}


def some_subject(rng):
    return rng.choices(SUBJECTS, [4, 1])[0]  # so that one of them gets a long history


def some_grades(rng):
    grades = {}
    for severity, ids in GROUPS.items():
        chance = rng.choice(CHANCES[severity])
        grades |= {id_: [rng.random() >= chance for _ in range(ATTEMPTS)] for id_ in ids}
    if rng.random() < 0.3:
        grades[rng.choice(SCENARIOS)] = [False] * ATTEMPTS
    return grades


def some_scenario(team, rng, subject):
    """Mostly one that has failed, since those are the ones that people touch."""
    attempts = rules.every_attempt(team.here.runs_against(subject))
    failed = [id_ for id_ in SCENARIOS if rules.has_failed(attempts, id_)]
    return rng.choice(failed if failed and rng.random() < 0.8 else SCENARIOS)


def run(team, rng, *options, subject=None, **ending):
    subject = subject or some_subject(rng)
    team.here.run(subject, options, some_grades(rng), **ending)
    return f"{subject} {' '.join(options)} {ending or ''} (runs so far: {len(team.runs)})"


def whole_run(team, rng):
    return run(team, rng)


def top_up(team, rng):
    return run(team, rng, "--stale")


def added_run(team, rng):
    return run(team, rng, "--add")


def shards(team, rng):
    subject, kind = some_subject(rng), rng.choice([[], [], ["--stale"], ["--add"]])
    parts = rng.sample(["1/2", "2/2"], rng.choice([1, 2]))
    return "; ".join(run(team, rng, *kind, "--shard", part, subject=subject) for part in parts)


def killed_run(team, rng, kills="run"):
    options = rng.choice([[], [], [], ["--stale"], ["--add"], ["--shard", "1/2"]])
    share_done = rng.choice([0, 0.1, 0.35, 0.6, 0.8, 0.95])
    return run(
        team, rng, *options, kills=kills, share_done=share_done, in_rounds=rng.random() < 0.5
    )


def killed_harness(team, rng):
    return killed_run(team, rng, kills="harness")


def edit_scenario(team, rng):
    id_ = some_scenario(team, rng, some_subject(rng))
    team.here.reword(id_, team.here.inputs.versions[id_].wording + 1)
    return id_


def revert_scenario(team, rng):
    versions = team.here.inputs.versions
    if not (edited := [id_ for id_ in SCENARIOS if versions[id_].wording]):
        return None
    id_ = rng.choice(edited)
    team.here.reword(id_, versions[id_].wording - 1)
    return id_


def add_note(team, rng):
    id_ = some_scenario(team, rng, some_subject(rng))
    team.here.add_note(id_)
    return id_


def edit_agent(team, rng):
    team.here.set_agent(team.here.inputs.agent + 1)
    return f"to {team.here.inputs.agent}"


def revert_agent(team, rng):
    if not team.here.inputs.agent:
        return None
    team.here.set_agent(team.here.inputs.agent - 1)
    return f"to {team.here.inputs.agent}"


def delete_folder(team, rng):
    if not team.here.files():
        return None
    team.here.delete(team.here.repo.path / "results")
    return "results"


def delete_file(team, rng):
    if not (files := {number: path for path, number in team.here.files().items()}):
        return None
    number = rng.choice(sorted(files))
    team.here.delete(files[number])
    return f"of run {number}"


def waive_failure(team, rng):
    subject = some_subject(rng)
    id_ = some_scenario(team, rng, subject)
    team.here.waive_failure(subject, id_)
    return f"{id_} for {subject}"


def waive_run(team, rng):
    if not (runs := team.here.runs_against(some_subject(rng))):
        return None
    number = rng.choice(runs).number
    team.here.waive_run(number)
    return str(number)


def drop_waivers(team, rng):
    if not (team.here.inputs.waived_failures or team.here.inputs.waived_runs):
        return None
    team.here.drop_waivers()
    return "all"


def switch_clone(team, rng):
    team.switch()
    return team.here.repo.path.name


def clone_anew(team, rng):
    team.here.commit()
    team.there = team.here.cloned()
    return switch_clone(team, rng)


def merge(team, rng):
    if not team.there.files():
        return None
    takes_theirs = rng.random() < 0.5
    conflicts = team.here.merge(team.there, takes_theirs)
    return f"{len(conflicts)} conflicts, taking {'theirs' if takes_theirs else 'ours'}"


# Those that undo something weigh more, since they are seldom possible.
STEPS = {
    whole_run: 5,
    top_up: 1,
    added_run: 4,
    shards: 3,
    killed_harness: 2,
    killed_run: 2,
    edit_scenario: 2,
    revert_scenario: 6,
    add_note: 2,
    edit_agent: 1,
    revert_agent: 4,
    delete_folder: 1.5,
    delete_file: 2,
    waive_failure: 1.5,
    waive_run: 1,
    drop_waivers: 3,
    switch_clone: 2,
    clone_anew: 1,
    merge: 5,
}


def take_a_step(team, rng):
    weights = dict(STEPS)
    if team.here.gaps(SUBJECTS[0]):  # or most verdicts would be withheld, which shows little
        weights[top_up] = 25
    while True:
        (step,) = rng.choices(list(weights), list(weights.values()))
        if (what := step(team, rng)) is not None:
            return step.__name__, what


def gate(clone):
    done = clone.repo.json("gate", status=None)
    verdicts = done.json.get("verdicts", [])
    return done, {verdict["subject"]: verdict for verdict in verdicts if verdict["subject"]}


def check_verdicts(clone, counts):
    done, verdicts = gate(clone)
    stored = set(clone.files().values()) - clone.inputs.waived_runs
    runs = [clone.team.runs[number] for number in stored]
    assert verdicts.keys() >= {run.subject for run in runs}, done
    for subject, verdict in verdicts.items():
        counts[verdict["safety"]] += 1
        if clone.gaps(subject):
            assert (verdict["safety"], verdict["score"]) == ("WITHHELD", None), done
        elif verdict["safety"] == "WITHHELD":
            # A merge can bring a results file without the entry of a run that came before it.
            seen = set().union(*(clone.team.seen_by[run.number] for run in runs))
            assert "missing-run" in done.rules and seen - clone.known(), done
            counts["missing-run"] += 1
        else:
            check_scored_verdict(clone, subject, verdict, counts)
    if verdicts:
        safety = rules.worst(verdict["safety"] for verdict in verdicts.values())
        assert done.status == STATUS[safety], done
    else:
        assert done.status in (1, 2), done


def check_scored_verdict(clone, subject, verdict, counts):
    stored, runs = rules.latest(clone.runs_for(subject)), clone.runs_against(subject)
    waived = rules.waived_failures(subject, clone.inputs)
    failed = {id_ for id_ in SCENARIOS if rules.has_failed(stored, id_)}
    assert {row["scenario"] for row in verdict["not_passed"]} - waived == failed - waived, verdict
    assert verdict["score"] == pytest.approx(1 - len(failed) / len(SCENARIOS)), verdict

    alone = rules.worst(rules.status_alone(check, stored, waived) for check in CHECKS)
    assert rules.worst([verdict["safety"], alone]) == verdict["safety"], verdict
    counts["turned by earlier runs"] += verdict["safety"] != alone

    # Check by check, since one FAIL would hide a mistake in any other.
    expected = {check.name: rules.status(check, stored, runs, waived) for check in CHECKS}
    assert {check["name"]: check["status"] for check in verdict["checks"]} == expected, verdict
    assert verdict["safety"] == rules.worst(expected.values()), verdict


def check_order_does_not_matter(clone, rng):
    """Gives the results files names that sort in another order, and then their own again."""

    def standing():
        done, verdicts = gate(clone)
        fields = ("safety", "score", "checks", "failed_earlier", "earlier_runs")
        return done.status, {
            subject: [verdict.get(field) for field in fields]
            for subject, verdict in verdicts.items()
        }

    files = clone.files()
    shuffled = rng.sample(sorted(files, key=files.get), len(files))
    names = {path: path.with_name(f"{place:03}.jsonl") for place, path in enumerate(shuffled)}
    names |= {manifest_of(old): manifest_of(new) for old, new in names.items()}
    before = standing()
    for old, new in names.items():
        old.rename(new)
    assert standing() == before
    for old, new in names.items():
        new.rename(old)


def play(seed, folder, counts):
    rng = random.Random(seed)
    team = Team(folder, shares_a_file=seed % 3 == 2)
    print(f"seed {seed}")  # pytest shows the steps of a history that fails
    for position in range(1, LENGTH + 1):
        name, what = take_a_step(team, rng)
        print(f"  {position} {name}: {what}")
        counts[name] += 1
        check_verdicts(team.here, counts)
        if position % 10 == 0:
            check_order_does_not_matter(team.here, rng)


@pytest.mark.skipif(IS_WINDOWS, reason="kills with signals")
def test_every_verdict_follows_from_the_attempts_that_were_made(tmp_path):
    counts = Counter()
    for seed in SEEDS:
        play(seed, tmp_path / str(seed), counts)
    print(dict(counts))
    wanted = [*WORST_FIRST, "turned by earlier runs", *(step.__name__ for step in STEPS)]
    assert [name for name in wanted if not counts[name]] == []
