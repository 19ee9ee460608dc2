"""A damaged corpus gives an answer or a clear error, and never a false pass."""

import csv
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
        rows, _ = scenarios.parse(data, name, Shape(), keep_canonical=False)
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
    assert survey.survey({name: text.encode()}, survey.Asked(), None) == Shape()
    for data in damaged(text.encode()):
        with suppress(CannotCheck):
            survey.survey({name: data}, survey.Asked(), None)
