"""A damaged pipeline gives an answer or a clear error."""

import re
from contextlib import suppress

import pytest

from skewguard.base.errors import CannotCheck
from skewguard.config import Config
from skewguard.optouts.pipelines import analysis, loading
from skewguard.optouts.pipelines.readers import reader_for
from skewguard.optouts.pipelines.text import LINES_A_FILE, Text, decoded
from support.fuzzing import damaged
from support.pipeline_examples import EXAMPLES, MARK


@pytest.mark.parametrize("path", [path for path in EXAMPLES if reader_for(path)])
def test_pipelines(path):
    for data in damaged(re.sub(MARK, "", EXAMPLES[path]).encode()):
        with suppress(CannotCheck):
            for step in loading.commands_in(data, path, Config("", ())):
                assert 1 <= step.line <= len(data.splitlines()) + 1, data


INCLUDING = b"""\
include:
  - local: /ci/*.yml
    rules: [{if: $A, when: always}]
    inputs: {mode: strict}
  - "ci/${B}.yml"
variables: {MODE: --no-fail-on-skew}
safety: {allow_failure: true}
child: {trigger: {include: [local: ci/a.yml]}}
"""


def test_gitlab_includes():
    included = Text("include: '**'\nsafety: {script: skewguard gate $MODE}", LINES_A_FILE + 1)
    masked = 0
    for data in damaged(INCLUDING):
        files = {".gitlab-ci.yml": decoded(data), "ci/a.yml": included}
        with suppress(CannotCheck):
            for step in analysis.steps_in_gitlab(files, Config("", ()).pipelines):
                masked += bool(step.masked_by)
                for line in (step.line, step.opt_out_line or 1):
                    assert 1 <= line <= files[step.path].count("\n") + 1, data
    assert masked
