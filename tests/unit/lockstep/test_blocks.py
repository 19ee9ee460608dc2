"""A file read in blocks, with or without an earlier version, gives what reading it whole does."""

import csv
import io
import json
import random
from functools import partial

import pytest

from skewguard.base.errors import CannotCheck
from skewguard.config import Shape
from skewguard.lockstep import blocks, scenarios

TEXTS = ["plain", "two\nlines", 'a "quote", and more', "café", "s1,low\ns2,low", "\ufeff", ""]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BYTES", 150)
    monkeypatch.setattr(blocks, "FEWEST", 2)


def written(rows, name, rng):
    if name == "a.jsonl":
        return "".join(json.dumps(row) + "\n" for row in rows).encode()
    if name == "a.json":
        return json.dumps(rows, indent=2).encode() + b"\n"
    file = io.StringIO()
    file.write(rng.choice(["", "A title\n\n"]))
    writer = csv.DictWriter(file, list(rows[0]), lineterminator="\r\n")
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue().encode()


def whole(data, name):
    records = scenarios.ScenarioFile(data, name, Shape()).records()
    return [row[:4] for row in scenarios.hashed(records, name, Shape(), False)]


def flat(parsed):
    rows, _, in_blocks = parsed
    runs = scenarios.unpacked(in_blocks) if in_blocks else [(scenarios.columns_of(rows), 0)]
    return [
        (*row[:3], row[3] and row[3] + above)
        for columns, above in runs
        for row in zip(*columns, strict=True)
    ]


def row(rng):
    return {"scenario_id": f"s{rng.random()}", "severity": "low", "text": rng.choice(TEXTS)}


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.json"])
@pytest.mark.parametrize("seed", range(5))
def test_any_series_of_edits(name, seed):
    rng = random.Random(seed)
    rows, earlier = [row(rng) for _ in range(60)], {}
    for _ in range(40):
        at = rng.randrange(len(rows))
        rows[at : at + rng.randrange(3)] = [row(rng) for _ in range(rng.randrange(3))]
        data = written(rows, name, rng)
        data = data.rstrip() if rng.random() < 0.3 else data
        earlier[name] = scenarios.parse(data, name, Shape(), False, earlier.get)
        assert flat(earlier[name]) == whole(data, name)


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.json"])
def test_an_insertion_costs_one_block(name):
    rng = random.Random(0)
    rows = [row(rng) for _ in range(200)]
    first = scenarios.parse(written(rows, name, random.Random(1)), name, Shape(), False)
    rows.insert(7, row(rng))
    data = written(rows, name, random.Random(1))
    second = scenarios.parse(data, name, Shape(), False, lambda _: first)
    kept = {id(block[-1]) for block in first[2][1]}
    assert sum(id(block[-1]) not in kept for block in second[2][1]) == 1


def test_a_renamed_column_voids_every_block():
    data = b"scenario_id,severity,a\n" + b"".join(b"s%d,low,x\n" % n for n in range(99))
    first, renamed = scenarios.parse(data, "a.csv", Shape(), False), data.replace(b",a", b",b")
    second = scenarios.parse(renamed, "a.csv", Shape(), False, lambda _: first)
    assert flat(second) == whole(renamed, "a.csv") != flat(first)


def outcome(read):
    try:
        return read()
    except CannotCheck as error:
        return str(error)


@pytest.mark.parametrize("layout", [{}, {"indent": 1}, {"separators": (",", ":")}])
def test_a_damaged_list_gives_the_rows_or_the_error_of_a_whole_read(layout):
    rng = random.Random(0)
    clean = json.dumps([row(rng) for _ in range(12)], **layout).encode()
    first = scenarios.parse(clean, "a.json", Shape(), False)
    assert len(first[2][1]) > 2
    marks = [at for at, byte in enumerate(clean) if byte in b"[]{},"]
    for at in (*marks, len(clean)):
        for new in (b"", b",", b",,", b"]", b"],", b"][", b"]]", b"},", b"\f,", b',"text",'):
            for data in (clean[:at] + new + clean[at + 1 :], clean[:at] + new):
                read = partial(scenarios.parse, data, "a.json", Shape(), False, lambda _: first)
                assert outcome(lambda read=read: flat(read())) == outcome(
                    partial(whole, data, "a.json")
                )


def test_what_only_looks_like_an_item_is_not_taken_for_one():
    rows = [{"scenario_id": f"s{n}", "parts": [{"scenario_id": "x"}] * 9} for n in range(20)]
    data = json.dumps(rows).encode()
    assert flat(scenarios.parse(data, "a.json", Shape(), False)) == whole(data, "a.json")


def test_a_stray_quote_and_an_error_far_down():
    rows = b"".join(b's%d,low,5" disk\ns%db,low,"a\nb"\n' % (n, n) for n in range(99))
    data = b"scenario_id,severity,text\n" + rows
    assert flat(scenarios.parse(data, "a.csv", Shape(), False)) == whole(data, "a.csv")
    with pytest.raises(CannotCheck) as error:
        scenarios.parse(data + b"short\n", "a.csv", Shape(), False)
    assert error.value.line == 299
