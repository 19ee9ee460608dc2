"""`<results>.run.json`, in which `run` binds a results file to a corpus and an oracle."""

import json
from typing import BinaryIO

from skewguard.base import hashing
from skewguard.base.errors import CannotCheck
from skewguard.config import RUN_MANIFEST_SUFFIX
from skewguard.formats import json_file
from skewguard.gate.runs import Run
from skewguard.repo.disk import chunks


def render(
    results: BinaryIO, suite: str, subject: str | None, corpus_hash: str, oracle_hash: str
) -> bytes:
    fields = {
        "version": 1,
        "suite": suite,
        "subject": subject,
        "corpus_hash": corpus_hash,
        "oracle_hash": oracle_hash,
        "results_hash": hashing.results_hash(chunks(results)),
    }
    return (json.dumps(fields, indent=2) + "\n").encode()


def applied(run: Run, results: BinaryIO, data: bytes) -> Run:
    path = run.path + RUN_MANIFEST_SUFFIX
    document = json_file.read(data, path)
    fields = document.value
    if not isinstance(fields, dict) or fields.get("version") != 1:
        raise CannotCheck("is no run manifest of version 1", path, 1)
    for key in ("corpus_hash", "oracle_hash", "results_hash"):
        if not isinstance(fields.get(key), str):
            raise CannotCheck(f"{key!r} must be a hash", path, document.line([key]))
    subject = fields.get("subject")
    return run._replace(
        corpus_hashes=run.corpus_hashes | {fields["corpus_hash"]},
        oracle_hashes=run.oracle_hashes | {fields["oracle_hash"]},
        subjects=run.subjects | {str(subject)} if subject else run.subjects,
        edited=hashing.normalised(fields["results_hash"]) != hashing.results_hash(chunks(results)),
    )
