"""orjson writes the bytes that `json` does, and what `json` refuses is refused."""

import dataclasses
import datetime
import decimal
import enum
import json
import math
import random
import struct
import uuid
from collections import OrderedDict, defaultdict, namedtuple

import orjson
import pytest

from skewguard.base import hashing, quick_json


class Text(str):
    pass


class Real(float):
    pass


class Reversed(list):
    def __iter__(self):
        return reversed(self)


@dataclasses.dataclass
class Point:
    x: int = 1


ODD = [
    *(math.nan, math.inf, -math.inf, 0.0, -0.0, 5e-324, 1.7976931348623157e308),
    *(sign * 2**bits + step for sign in (1, -1) for bits in (53, 63, 64, 99) for step in (-1, 0)),
    *(None, True, False, "", "\x7f", "é", "\u2028", "\U0001f600", "\ud800", "\udfff\ud800"),
    *(Text("a"), Real(0.5), Reversed([1, 2]), OrderedDict(b=1, a=2), defaultdict(int, a=1)),
    *(enum.Enum("Plain", "a").a, enum.IntEnum("Whole", "a").a, enum.Enum("S", "a", type=str).a),
    *(Point(), vars(Point(math.nan)), namedtuple("Pair", "a b")(1, 2), uuid.UUID(int=1)),
    *(datetime.date(2027, 1, 2), datetime.datetime(2027, 1, 2), datetime.time(1)),
    *(b"a", {1}, decimal.Decimal(1), 1j, orjson.Fragment("1"), object()),
]
ODD_KEYS = [1, 10, 2, 1.5, True, None, (1,), Text("b"), "é", "\x7f", "\ud800", "\uffff", "😀"]


def a_float(rng):
    return rng.choice([1, -1]) * rng.choice(
        [
            struct.unpack("d", rng.randbytes(8))[0],
            rng.random() * 10.0 ** rng.randrange(-7, 19),
            round(rng.random() * 100, rng.randrange(6)),
            math.nextafter(10.0 ** rng.randrange(-7, 19), rng.choice([0, math.inf])),
            10.0 ** rng.randrange(-7, 19),
            2.0 ** rng.randrange(-20, 60),
            rng.getrandbits(53) / 2 ** rng.randrange(12),  # often halfway between two spellings
        ]
    )


def a_text(rng):
    return "".join(chr(rng.randrange(127)) for _ in range(rng.choice([0, 1, 2, 3, 70])))


def a_mapping(rng, depth):
    keys = [rng.choice(ODD_KEYS) if rng.random() < 0.03 else a_text(rng) for _ in range(4)]
    return {key: a_value(rng, depth - 1) for key in keys[: rng.randrange(5)]}


def a_value(rng, depth):
    kind = rng.randrange(6 if depth else 4)
    if kind == 5:
        return a_mapping(rng, depth)
    if kind == 4:
        return rng.choice([list, tuple])(a_value(rng, depth - 1) for _ in range(rng.randrange(4)))
    if kind == 3:
        return rng.choice(ODD) if rng.random() < 0.5 else rng.randrange(-99, 99)
    return a_float(rng) if kind == 2 else a_text(rng)


def outcome(write, value):
    try:
        return write(value)
    except (TypeError, ValueError, RecursionError) as error:
        return type(error)


def by_json(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":"), check_circular=False).encode()


def compare(values):
    """How many of them orjson wrote."""
    by_orjson = quick_json.writer(otherwise=lambda value: None)
    for value in values:
        assert outcome(hashing.quick_canon(), value) == outcome(by_json, value)
    return sum(by_orjson(value) is not None for value in values)


@pytest.mark.parametrize("seed", range(3))
def test_random_values(seed):
    rng = random.Random(seed)
    assert 2000 < compare([a_mapping(rng, 3) for _ in range(5000)]) < 4500


def test_floats_of_every_spelling():
    rng = random.Random(0)
    assert compare([{"x": a_float(rng)} for _ in range(50_000)]) > 30_000


def test_each_odd_value_and_key_alone():
    compare([*ODD, {"a": 10**5000}])
    compare([{"a": nest} for value in ODD for nest in (value, [value], (value,), {"b": value})])
    compare([{key: 1} for key in ODD_KEYS] + [{a: 1, b: 2} for a in ODD_KEYS for b in ODD_KEYS])
    assert compare([{chr(code): chr(code)} for code in range(256)]) == 127


def test_deep_nesting_and_a_cycle():
    values, value = [], {}
    for depth in range(300):
        value = {"a": [value] if depth % 2 else value}
        values.append(value)
    cycle = {}
    cycle["a"] = [cycle]
    assert 0 < compare([*values, cycle]) < len(values)
