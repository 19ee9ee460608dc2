"""Random edits of random documents change the one value, and keep the other lines."""

import random
import re

import pytest
import yaml

from skewguard.base.errors import CannotCheck
from skewguard.formats import yaml_blocks
from support.fuzzing import ROUNDS

PLACES = [yaml_blocks.FIRST, yaml_blocks.AFTER_COMMENTS, yaml_blocks.AFTER_INDENTED_COMMENTS]
SCALARS = ["1", "é 😀", "'- # k0:'", "[a, {b: c}]", "|-\n>text\n>- k0:", '"two\n>lines"']
EMPTY = ["", "[]", "{}", "[ ]", "~", "null"]


def block(rng, indent, depth, is_list=False):
    """The lines of a mapping with the keys k0, k1 and so on, or of a list."""
    for number in range(rng.randint(1, 3)):
        head = indent + ("-" if is_list else f"k{number}:")
        note = rng.choice(["", f"  # {rng.random()}"])
        if depth and rng.random() < 0.6:
            has_list = rng.random() < 0.5
            step = rng.choice([0, 2, 4] if has_list and not is_list else [2, 3])
            yield head + note
            yield from block(rng, indent + " " * step, depth - 1, has_list)
        else:
            first, *rest = rng.choice(SCALARS + EMPTY).replace(">", f"{indent}  ").split("\n")
            yield from [f"{head} {first}".rstrip() + ("" if rest else note), *rest]
        yield from rng.choices(["", f"# {rng.random()}", f"{indent}# - k0:"], k=rng.randint(0, 2))


def documents():
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        end = rng.choice(["\n", "\r\n"])
        text = rng.choice(["", "\ufeff", f"---{end}"]) + end.join(block(rng, "", 2))
        text += rng.choice(["", end])
        yield rng, text, yaml.load(text, yaml.CSafeLoader)


def assert_reads_as(new, value, old):
    assert yaml.load(new, yaml.CSafeLoader) == value, old
    assert not re.search(r"(?<!\r)\n" if "\r\n" in old else r"\r", new), old


def is_within(few, many):
    rest = iter(many)
    return all(one in rest for one in few)


def test_fuzzed_additions_keep_every_line_and_comment():
    for rng, text, value in documents():
        key, place = rng.choice([*value, "missing"]), rng.choice(PLACES)
        held = value.get(key) or rng.choice([[], {}])
        is_list = isinstance(held, list)
        new = yaml_blocks.added(text, [key], ["- new" if is_list else "new: 1"], place)
        if isinstance(held, str | int) or held == ["a", {"b": "c"}]:
            assert new == text
            continue
        if is_list:
            value[key] = ["new", *held] if place is yaml_blocks.FIRST else [*held, "new"]
        else:
            value[key] = {**held, "new": 1}
        assert_reads_as(new, value, text)
        assert re.findall(r"#[^\r\n]*", new) == re.findall(r"#[^\r\n]*", text)
        others = [line for line in text.splitlines() if f"{key}:" not in line]
        assert is_within(others, new.splitlines())


def test_fuzzed_drops_undo_additions():
    for rng, text, value in documents():
        held = value["k0"]
        keys = ["k0" if held and isinstance(held, dict) else "missing", "inner"]
        new = yaml_blocks.added(text, keys, ["new:", "  - 1"], rng.choice(PLACES))
        value.setdefault(keys[0], {})["inner"] = {"new": [1]}
        assert_reads_as(new, value, text)
        assert yaml_blocks.dropped(new, [*keys, "new"]).rstrip("\r\n") == text.rstrip("\r\n")


def test_fuzzed_replacements_change_only_their_items():
    for rng, commented, value in documents():
        # A block scalar would take in a comment that is left deeper than its text.
        text = re.sub(r"(?m)^ +#", "#", commented)
        (holder,) = yaml_blocks.members_along(text, ["k0"])
        if not (holder.value.is_block and holder.value.items()):
            continue
        edits, wanted = [], []
        for item, old in zip(holder.value.items(), value["k0"], strict=True):
            lines, now = rng.choice([(None, [old]), ([], []), (["- a:", "    b"], [{"a": "b"}])])
            edits += [] if lines is None else [(item, lines)]
            wanted += now
        assert_reads_as(yaml_blocks.replaced(text, edits), {**value, "k0": wanted or None}, text)


@pytest.mark.parametrize(
    ("place", "expected"),
    list(
        zip(
            PLACES,
            [
                "a:\n  - new\n  - 1\n  # in\n# out\nb:\n",
                "a:\n  - 1\n  # in\n# out\n  - new\nb:\n",
                "a:\n  - 1\n  # in\n  - new\n# out\nb:\n",
            ],
            strict=True,
        )
    ),
)
def test_new_lines_go_to_their_place(place, expected):
    assert yaml_blocks.added("a:\n  - 1\n  # in\n# out\nb:\n", ["a"], ["- new"], place) == expected


@pytest.mark.parametrize("data", [b"a: [1]\n", b"{a: []}\n", b"b: 1\n"])
def test_a_file_without_the_block_is_refused(data):
    with pytest.raises(CannotCheck, match="has no line `a:`"):
        yaml_blocks.appended(data, "f.yaml", "a", ["- new"])
