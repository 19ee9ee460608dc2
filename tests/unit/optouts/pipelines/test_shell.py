"""Random shell scripts, each read by the analyser and also run by real bash."""

import random

from skewguard.config import Pipelines
from skewguard.optouts.pipelines.classifier import Classifier
from skewguard.optouts.pipelines.prefilter import Prefilter
from skewguard.optouts.pipelines.shell import shell_script
from skewguard.optouts.pipelines.text import Text


def steps(script):
    return Classifier(Pipelines()).steps(shell_script.read(Text(script), "a.sh"), "a.sh")


WRAPPERS = [
    "{} || true",
    "{} || exit 1",
    "{} || {{ echo bad; false; }}",
    "{} && echo ok",
    "true && {}",
    "{} | cat",
    "{} | cat | cat",
    "true | {}",
    "( {} )",
    "( {}; echo x )",
    "( set +e; {}; echo x )",
    "{{ {}; }}",
    "{{ {}; echo x; }}",
    "{{ {}; }} > /dev/null",
    "X=$( {} )",
    "if {}; then echo ok; fi",
    "if {}; then :; else exit 1; fi",
    "if true; then {}; fi",
    "for n in 1; do {}; done",
]


def random_script(rng):
    statement = "skewguard gate --fail-on-skew"
    for wrapper in rng.choices(WRAPPERS, k=rng.randint(1, 3)):
        statement = wrapper.format(statement)
    if rng.random() < 0.2:
        statement = f"f() {{ {statement}; }}\n" + rng.choice(WRAPPERS).format("f")
    start = rng.choice(["", "set -e", "set -o pipefail", "set -eo pipefail"])
    return "\n".join([start, statement, rng.choice(["", "echo done", "exit $?"])])


def test_random_scripts_agree_with_bash(bash):
    rng = random.Random(4)
    for script in (random_script(rng) for _ in range(400)):
        (gate,) = steps(script)
        assert bool(gate.masked_by) == (bash(script).returncode == 0), script


def random_spelling(rng):
    word, setup = "", ""
    flag = "--no-fail-on-skew"
    cuts = sorted(rng.sample(range(1, len(flag)), rng.randint(0, 6)))
    for start, end in zip([0, *cuts], [*cuts, None], strict=True):
        piece = flag[start:end]
        in_hex = "".join(f"\\x{ord(char):02x}" for char in piece)
        ways = [
            piece,
            f"'{piece}'",
            f'"{piece}"',
            f"\\{piece}",
            f"{piece}\\\n",
            f"$'{in_hex}'",
            "${V}",
        ]
        way = rng.choice(ways[:-1] if setup else ways)
        setup = f"V={piece}\n" if way == "${V}" else setup
        word += way
    return f"{setup}printf %s {word} | cat\n"


def test_neither_the_prefilter_nor_the_parser_misses_a_random_spelling(bash):
    rng, prefilter = random.Random(5), Prefilter(Pipelines())
    for script in (random_spelling(rng) for _ in range(300)):
        assert bash(script).stdout == "--no-fail-on-skew"
        assert prefilter.passes(script.encode()), script
        assert any(step.opt_out_line for step in steps(script)), script


def test_the_prefilter_spares_unrelated_files():
    assert not Prefilter(Pipelines()).passes(
        b"pip install --no-cache-dir \\\n  x && make test || true"
    )
