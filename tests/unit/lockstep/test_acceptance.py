import pytest
from hypothesis import given
from hypothesis import strategies as st

from skewguard.base import hashing
from skewguard.config import Shape
from skewguard.lockstep import acceptance, agreement, manifest_editing, manifest_file, manifest_text
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.manifest import Manifest
from support.models import corpus, entry, manifest


def test_accepting_says_what_it_did():
    before = manifest(
        {"kept": entry(), "filled": entry(expected=None), "unpinned": entry(None), "gone": entry()}
    )
    now = corpus({"kept": "2", "filled": "2", "unpinned": "1", "new": "1"})
    done = acceptance.accept(now, before, Shape(), {*now.pins, "gone"}, (), "allow")
    assert done[1:] == (["new"], ["filled", "kept", "unpinned"], ["kept"], ["gone"], [])


@pytest.mark.parametrize(("shape", "severity"), [(Shape(), "LOW"), (Shape(severity=None), None)])
def test_accepting_what_agrees_changes_nothing(shape, severity):
    before = manifest({"a": entry()}, corpus_hash="BLAKE3:C")
    done = acceptance.accept(
        corpus({"a": "1"}, None, {"a": "ask"}, severity), before, shape, ["a"], (), None
    )
    assert done.manifest.fields == before.fields and not done.updated


def model(scenarios):
    pins = {id_: hashing.pin(repr(body).encode()) for id_, body in scenarios.items()}
    severities = {id_: body[0] for id_, body in scenarios.items()}
    return Corpus(pins, severities, {}, {}, None, {}, hashing.corpus_hash("blake3", pins, {}, ()))


bodies = st.dictionaries(
    st.text(min_size=1, max_size=3),
    st.tuples(st.sampled_from(["low", "High", "no", None]), st.integers(0, 2)),
    min_size=1,
    max_size=5,
)


@given(bodies, bodies, st.text(min_size=1).filter(str.strip), st.sampled_from(["m.json", "m.yaml"]))
def test_accepting_all_is_idempotent_and_survives_being_written(first, second, expect, path):
    file = manifest_file.read(manifest_text.render(Manifest(path, {"expectations": {}})), path)
    for now in (model(first), model(second)):
        ids = {*now.pins, *file.manifest.entries}
        accepted = acceptance.accept(now, file.manifest, Shape(), ids, (), expect).manifest
        file = manifest_editing.edited(file, accepted)
        current = file.manifest
        assert current.fields == accepted.fields and current.declares(now.hash)
        assert not agreement.undecided(now, current)
        again = acceptance.accept(now, current, Shape(), now.pins, (), "other").manifest
        assert manifest_editing.edited(file, again).data == file.data
