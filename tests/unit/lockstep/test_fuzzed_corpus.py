"""A damaged corpus gives an answer or a clear error, and never a false pass."""

import csv
import gzip
import io
import json
from contextlib import suppress

import pytest
import yaml

from skewguard.adoption import survey
from skewguard.base.errors import CannotCheck
from skewguard.base.hashing import canon
from skewguard.config import Shape
from skewguard.lockstep import scenarios
from support.fuzzing import damaged

RECORDS = [{"scenario_id": f"s{n}", "severity": "low", "text": f"a, b {n}"} for n in range(3)]

TABLE = "scenario_id,severity,text\n" + "".join('{},{},"{}"\n'.format(*r.values()) for r in RECORDS)


def read_table(text):
    rows = ([cell for cell in row if cell] for row in csv.reader(io.StringIO(text, newline=None)))
    _, *body = (row for row in rows if len(row) >= 3)
    return [dict(zip(RECORDS[0], row, strict=True)) for row in body]


CORPORA = {
    "a.json": (json.dumps(RECORDS, indent=1), json.loads),
    "a.jsonl": (
        "\n".join(map(json.dumps, RECORDS)),
        lambda text: [
            json.loads(line) for line in text.replace("\ufeff", "").split("\n") if line.strip()
        ],
    ),
    "a.yaml": (
        yaml.safe_dump(RECORDS),
        lambda text: next(filter(None, yaml.load_all(text, yaml.CSafeLoader))),
    ),
    "a.csv": (TABLE, read_table),
}


def pins(data, name):
    """None for a file that is refused."""
    try:
        rows, *_ = scenarios.parse(data, name, Shape(), keep_canonical=False)
    except CannotCheck:
        return None
    return sorted((id_, pin) for id_, pin, *_ in rows)


@pytest.mark.parametrize("name", CORPORA)
def test_what_keeps_its_pins_is_the_same_corpus_to_another_parser(name):
    text, plain_read = CORPORA[name]
    clean = pins(text.encode(), name)
    assert len(clean) == len(RECORDS)
    for data in damaged(text.encode()):
        if pins(data, name) == clean:
            records = plain_read(data.decode("utf-8-sig"))
            assert sorted(map(canon, records)) == sorted(map(canon, RECORDS))


@pytest.mark.parametrize("name", CORPORA)
def test_no_damage_crashes_a_survey(name):
    text, _ = CORPORA[name]
    assert survey.survey({name: text.encode()}, survey.Asked(), Shape()).shape == Shape()
    for data in damaged(text.encode()):
        with suppress(CannotCheck):
            survey.survey({name: data}, survey.Asked(), Shape())


TOML = "".join(f'[[rows]]\nid = "s{n}"\nmade = 2027-01-0{n}\n' for n in (1, 2))


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.toml", TOML.encode()),
        ("a.md", b"---\nid: 7\ntags: [a, b]\n---\nSay hi.\n"),
        ("a.txt", b"Say hi.\nSay bye.\n"),
        ("a.csv.gz", gzip.compress(TABLE.encode(), mtime=0)),
    ],
)
def test_no_damage_crashes_the_other_readers(name, data):
    def scenarios_in(content):
        shape, _ = survey.survey({name: content}, survey.Asked(), Shape())
        return list(scenarios.ScenarioFile(content, name, shape, locate=True).records())

    assert scenarios_in(data)
    for content in damaged(data):
        with suppress(CannotCheck):
            assert all(id_ and line for id_, _, line in scenarios_in(content))
