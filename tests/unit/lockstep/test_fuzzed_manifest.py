"""A damaged manifest gives a clear error, or survives being written."""

import json

import pytest

from skewguard.base.errors import CannotCheck
from skewguard.base.hashing import canon
from skewguard.lockstep import manifest_editing, manifest_file, manifest_text
from skewguard.lockstep.manifest import Manifest
from support.fuzzing import damaged, sample
from support.repos import MANIFEST


@pytest.mark.parametrize("path", [MANIFEST, "m.yaml"])
def test_manifest(path):
    fields = json.loads(sample(MANIFEST))
    fields |= {"files": {"a": "b"}, "expectations": dict(list(fields["expectations"].items())[:2])}
    for data in damaged(manifest_text.render(Manifest(path, fields))):
        try:
            read = manifest_file.read(data, path)
        except CannotCheck:
            continue
        entries = {
            id_: {**entry, "scenario_hash": "1"} for id_, entry in read.manifest.entries.items()
        }
        wanted = read.manifest.with_fields(expectations={**entries, "new": {"expected": "ask"}})
        assert canon(manifest_editing.edited(read, wanted).manifest.fields) == canon(wanted.fields)
