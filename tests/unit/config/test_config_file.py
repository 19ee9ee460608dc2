import pytest

from skewguard.base.errors import CannotCheck
from support.models import read_config


def config(corpus="paths: c", oracle="", gate=""):
    suite = f"{{corpus: {{{corpus}}}, oracle: {{manifest: m, {oracle}}}, gate: {{{gate}}}}}"
    return f"version: 1\nsuites: {{s: {suite}}}"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("version: 1\nsuites: {}", "must name at least one suite"),
        (config(oracle="ignore: expectations"), "they are the oracle"),
        (config(gate="min_pass_rate: {high: 1, High: 1}"), "is given twice"),
        (config(gate="weights: {high: 0}"), "must be a number above 0"),
        (config(gate="format: excel"), "must be one of"),
        (config("paths: 'a\\b'"), "must separate folders with /"),
        (config("paths: 'a/[z-a]'"), "is not a valid glob"),
        (config("paths: c, id_hash: maybe"), "must be true or false"),
    ],
)
def test_a_slip_is_refused_at_its_line(text, problem):
    with pytest.raises(CannotCheck, match=problem) as raised:
        read_config(text.encode())
    assert raised.value.line == 2
