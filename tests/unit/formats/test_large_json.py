import json

import pytest

from skewguard.base.errors import CannotCheck
from skewguard.formats import large_json

LOG = {"n": -1.5, "samples": [{"a": "é😀]" * size} for size in (0, 9000, 1)], "z": [], "e": None}


def read(data):
    return large_json.read_thinned(data, "log.json", "samples", lambda sample: sample)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("log", [LOG, {}, {"samples": []}, {"samples": None}], ids=range(4))
def test_it_reads_what_a_whole_parse_does(log, indent):
    assert read(json.dumps(log, indent=indent, ensure_ascii=False).encode()) == log


@pytest.mark.parametrize(
    "text",
    [
        b'{"samples": [{}, ',
        b'{"samples": [{},]}',
        b'{"samples": [{} {}]}',
        b'{"samples": [{"a": 1, "a": 2}]}',
        b'{"samples": [], "samples": []}',
        b'{"samples": ["\xff"]}',
        b"{1: 2}",
        b"{} {}",
        pytest.param(b'{"a": ' + b"[" * 99_999, id="deep"),
    ],
)
def test_it_refuses_what_a_whole_parse_does(text):
    with pytest.raises(CannotCheck, match=r"log\.json:1"):
        read(text)
