"""Seeded damage to a file. FUZZ_ROUNDS and FUZZ_SEED make a longer run."""

import json
import os
import random
import re

from support.repos import PROJECT

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "300"))

PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r !\"#$%&'()*,-.0:;<=>?@[\\]`{|}~\xff"),
    *b"null true 1e999 NaN [] {} <<: &a *a --- !!int ${{ }} $( <<EOF".split(),
    *b"\\ud800 \xe2\x80\xa8 \xef\xbb\xbf".split(),
]

VALUES = [None, True, 0, -1, 0.5, "", "x", [], [1], [{}], {}, {"a": None}]


def sample(path):
    return (PROJECT / "sample-repo" / path).read_bytes()


def damaged(data):
    rng = random.Random(f"{os.environ.get('FUZZ_SEED')}{data[:99]}")
    values = list(re.finditer(rb'(?<=: )("[^"]*"|[\w.]+|\[[^][]*\]|\{[^{}]*\})', data))
    for _ in range(ROUNDS):
        result = bytearray(data)
        if values and rng.random() < 0.3:
            result[slice(*rng.choice(values).span())] = json.dumps(rng.choice(VALUES)).encode()
            yield bytes(result)
            continue
        for _ in range(rng.randint(1, 3)):
            start, other = (rng.randrange(len(result) + 1) for _ in "ab")
            insert = rng.choice(
                [b"", rng.choice(PIECES), result[other : other + rng.randint(1, 40)]]
            )
            result[start : start + rng.choice([0, 0, 1, 3, 20, 9999])] = insert
        yield bytes(result)
