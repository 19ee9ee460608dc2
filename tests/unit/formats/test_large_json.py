import io
import json

import pytest

from skewguard.base.errors import CannotCheck
from skewguard.formats import large_json

LOG = {"n": -1.5, "samples": [{"a": "é😀]" * size} for size in (0, 9000, 1)], "z": [], "e": None}


def read(data):
    return large_json.read_thinned(io.BytesIO(data), "log.json", {"samples": lambda item, _: item})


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


@pytest.mark.parametrize(
    "text", [b'{"samples": [\n {\n "a": {\n }\n }]}', b'{\n"a": [\n1], "b": [\n]}']
)
def test_an_indent_that_misleads_changes_nothing(text):
    assert read(text) == json.loads(text)


@pytest.mark.parametrize("indent", [None, 2])
def test_items_lie_across_the_reads_and_an_error_has_its_line(indent):
    log = {"samples": [{"n": n, "text": ["x" * 7919 * (n % 200)]} for n in range(0, 600, 37)]}
    data = json.dumps(log, indent=indent).encode()
    assert read(data) == log
    with pytest.raises(CannotCheck) as refused:
        read(data + b"\n\n]")
    assert refused.value.line == data.count(b"\n") + 3
