import json

from blake3 import blake3
from hypothesis import given
from hypothesis import strategies as st

from skewguard.results import setting

values = st.none() | st.booleans() | st.integers(0, 1) | st.sampled_from([1.0, "1", "ask", ["ask"]])
entries = st.dictionaries(st.sampled_from(["expected", "required", "own", "scenario_hash"]), values)
paths = st.lists(st.sampled_from("abcdefgh"), min_size=1, max_size=4).map("/".join)


@given(st.lists(entries, min_size=1))
def test_a_key_follows_the_published_formula(listed):
    pins = {str(n): f"{n:x}" * 64 for n in range(len(listed))}
    found = setting.keys(pins, dict(zip(pins, listed, strict=True)))
    for (id_, pin), entry in zip(pins.items(), listed, strict=True):
        rest = {key: value for key, value in entry.items() if key != "scenario_hash"}
        canonical = json.dumps(rest, sort_keys=True, separators=(",", ":")).encode()
        assert found[id_] == pin[:16] + blake3(canonical).hexdigest()[:16]


@given(st.sets(paths, min_size=1, max_size=30), st.integers(1, 150), st.randoms())
def test_folded_pins_are_few_and_miss_no_change(folders, each, rng):
    pins = {f"{folder}/{n}.txt": "1" for folder in folders for n in range(each)}
    folded = setting.folded(pins)
    path = rng.choice(sorted(pins))
    assert len(folded) <= 100 and folded == setting.folded(dict(reversed(pins.items())))
    assert setting.folded({**pins, path: "2"}) != folded
    assert setting.folded({**pins, f"{path}2": "1"}) != folded
