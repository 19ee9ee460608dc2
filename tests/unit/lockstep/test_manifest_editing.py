import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from skewguard.lockstep import manifest_editing, manifest_file, manifest_text
from skewguard.lockstep.manifest import PINS, Manifest

YAML = """\
# Ours.
python: 3.10
big: 1.0e+400
1: one
day: 2027-01-02
usual: &usual {required:   true}
expectations:
    # é, and why
    a: {<<: *usual, weight: 0.50, scenario_hash: old}   # tricky
    c:
      <<: *usual
      expected: >
        folded
      scenario_hash: old  # pinned
tags:
- x
"""
JSON = """{
\t"python": 3.10, "big": 1e400,
\t"expectations": {
\t\t"a": {"weight": 0.50, "note": "caf\\u00e9", "scenario_hash": "old"},
\t\t"c": {
\t\t\t"scenario_hash": "old"
\t\t}
\t}
}"""


def edited(text, path, change, **options):
    old = manifest_file.read(text.encode(), path)
    entries = change({id_: dict(entry) for id_, entry in old.manifest.entries.items()})
    return manifest_editing.edited(
        old, old.manifest.with_fields(expectations=entries), **options
    ).data.decode()


def repinned(entries):
    return {id_: {**entry, "scenario_hash": "new"} for id_, entry in entries.items()}


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(("text", "path"), [(YAML, "m.yaml"), (JSON, "m.json")])
def test_only_the_changed_values_change(text, path, saved):
    assert edited(saved(text), path, repinned) == saved(text).replace(": old", ": new").replace(
        '"old"', '"new"'
    )


def test_a_new_entry_takes_its_sorted_place_and_a_renamed_one_takes_its_comments():
    text = edited(
        YAML,
        "m.yaml",
        lambda old: {"b": {"expected": "no"}, "c": old["c"], "d": old["a"]},
        renamed={"a": "d"},
    )
    before, _, after = YAML.partition("    # é, and why\n")
    a, _, rest = after.partition("    c:")
    moved = "    # é, and why\n" + a.replace("a:", "d:")
    assert text == before + "    b: {expected: 'no'}\n    c:" + rest.replace(
        "tags:", moved + "tags:"
    )


def test_dropping_an_entry_whose_anchor_others_use_writes_their_aliases_out():
    shared = ["p1"]
    text = "big: 3.10\n" + yaml.dump({"expectations": {id_: {"policy": shared} for id_ in "abc"}})
    assert edited(text, "m.yaml", lambda old: {"b": old["b"], "c": old["c"]}) == (
        "big: 3.10\nexpectations:\n  b: {policy: [p1]}\n  c: {policy: [p1]}\n"
    )


entries = st.dictionaries(
    st.sampled_from("abcdef"),
    st.fixed_dictionaries({"expected": st.sampled_from(["ask", 1, True, [], "a: b"])}),
)
LAYOUTS = {
    "compact.json": lambda fields: json.dumps(fields, separators=(",", ":")),
    "indented.json": lambda fields: json.dumps(fields, indent=3),
    "block.yaml": yaml.dump,
    "flow.yaml": lambda fields: yaml.dump(fields, default_flow_style=True, width=30),
}


@given(
    entries, entries, st.sampled_from(list(LAYOUTS)), st.sampled_from([PINS, None]), st.booleans()
)
def test_any_edit_of_any_layout_reads_back(old, new, path, declared, respace):
    text = LAYOUTS[path]({"corpus_hash": declared, "expectations": json.loads(json.dumps(old))})
    written = edited(text, path, lambda _: new, respace=respace and bool(declared))
    assert json.dumps(
        yaml.safe_load(written.replace('":', '": '))["expectations"], sort_keys=True
    ) == json.dumps(new, sort_keys=True)


@given(entries, entries, st.sampled_from(["m.json", "m.yaml"]))
def test_our_own_layout_stays_our_own(old, new, path):
    def rendered(listed, declared=None):
        return manifest_text.render(
            Manifest(path, {"corpus_hash": declared, "expectations": listed})
        ).decode()

    assert edited(rendered(old), path, lambda _: new) == rendered(new)
    assert edited(rendered(old, PINS), path, lambda _: new, respace=True) == rendered(new, PINS)
    assert edited(rendered(old, PINS), path, lambda _: old | new) == rendered(old | new, PINS)
