"""A damaged pipeline gives an answer or a clear error."""

import re
from contextlib import suppress

import pytest

from skewguard.base.errors import CannotCheck
from skewguard.config import Config
from skewguard.optouts.pipelines import loading
from skewguard.optouts.pipelines.readers import reader_for
from support.fuzzing import damaged
from support.pipeline_examples import EXAMPLES, MARK


@pytest.mark.parametrize("path", [path for path in EXAMPLES if reader_for(path)])
def test_pipelines(path):
    for data in damaged(re.sub(MARK, "", EXAMPLES[path]).encode()):
        with suppress(CannotCheck):
            for step in loading.commands_in(data, path, Config("", ())):
                assert 1 <= step.line <= len(data.splitlines()) + 1, data
