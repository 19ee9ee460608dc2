"""A damaged config gives an answer or a clear error."""

from contextlib import suppress

from skewguard.base.errors import CannotCheck
from skewguard.optouts.pipelines import loading
from skewguard.optouts.pipelines.prefilter import Prefilter
from support.fuzzing import damaged, sample
from support.models import read_config
from support.repos import CONFIG


def test_config():
    more = b"      where: {a: b}\n      pass_when: '< 1'\n"
    more += b"pipelines: {include: ['a/**/[b-c]*'], flags: [--x], commands: [a b]}"
    for data in damaged(sample(CONFIG) + more):
        with suppress(CannotCheck):
            read = read_config(data)
            assert read.suites
            Prefilter(read.pipelines)
            loading.commands_in(b"a b --x", "a.sh", read)
