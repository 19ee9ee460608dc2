"""A damaged manifest gives a clear error, or survives being written."""

import json

import pytest

from skewguard.base.errors import CannotCheck
from skewguard.base.hashing import canon
from skewguard.lockstep import manifest_file, manifest_text
from skewguard.lockstep.manifest import Manifest
from support.fuzzing import damaged, sample
from support.repos import MANIFEST


@pytest.mark.parametrize("path", [MANIFEST, "m.yaml"])
def test_manifest(path):
    fields = json.loads(sample(MANIFEST))
    fields |= {"files": {"a": "b"}, "expectations": dict(list(fields["expectations"].items())[:2])}
    for data in damaged(manifest_text.render(Manifest(path, fields))):
        try:
            read, _ = manifest_file.read(data, path)
        except CannotCheck:
            continue
        assert canon(manifest_file.read(manifest_text.render(read, data), path)[0].fields) == canon(
            read.fields
        )
