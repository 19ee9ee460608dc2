"""Inspect logs. Of an `.eval` archive only the header and the summaries are read."""

import io
import sys
import zlib
from collections.abc import Iterator
from typing import Any

from skewguard import dotted
from skewguard.errors import check_size
from skewguard.model import Outcome, Result, Run
from skewguard.readers.formats import json_file
from skewguard.readers.results.files import ResultsFile
from skewguard.readers.results.rules import Rules, worst
from skewguard.wording import brief

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_GRADES: dict[str, Outcome] = {"c": "pass", "i": "fail"}
_MAX_EXPANSION, _EXPANSION_ALLOWANCE = 1000, 100_000_000


def read(file: ResultsFile, rules: Rules) -> Run:
    if file.data.startswith(b"PK") or file.extension == ".eval":
        header, samples = _from_archive(file, rules)
    else:
        header = rules.mapping(file.document.value, "an Inspect log")
        samples = header.get("samples") or []
    spec = rules.mapping(header.get("eval"), "the log's 'eval'")
    if not isinstance(samples, list):
        raise rules.error("the log's samples must be a list")
    rules.record(spec.get("metadata"))
    rules.record(header.get("metadata"))
    listed = spec.get("scorers") if isinstance(spec.get("scorers"), list) else []
    samples = [rules.mapping(sample, "a sample") for sample in samples]
    scores = [rules.mapping(sample.get("scores") or {}, "a sample's scores") for sample in samples]
    declared = [
        str(dotted.get(rules.mapping(scorer, "a scorer"), "name")) for scorer in listed or ()
    ]
    seen = dict.fromkeys(name for own in scores for name in own)
    # A scorer that judged other samples, or was meant to, must have judged this one.
    scorers = rules.gate.scorers or [
        *seen,
        *(n for n in declared if n.rpartition("/")[2] not in seen and n not in seen),
    ]

    results: list[Result] = []
    systems = {"model": [spec.get("model")], "task": [spec.get("task")]}
    for sample, own in zip(samples, scores, strict=True):
        if rules.keeps(sample, systems):
            scenario = rules.find_id(sample, [rules.gate.id or ("id",)])
            if scenario is None:
                raise rules.no_id(None)
            outcome = (
                "error" if sample.get("error") else worst(_outcomes(sample, own, scorers, rules))
            )
            results.append((scenario, str(sample.get("epoch", 1)), outcome, None))
    epochs = dotted.get(spec, "config.epochs")
    return Run(
        file.path,
        results,
        attempts=epochs if type(epochs) is int and epochs > 0 else 1,
        aborted=_aborted(header),
    )


def _outcomes(
    sample: dict[str, Any], scores: dict[str, Any], scorers: Any, rules: Rules
) -> Iterator[Outcome]:
    values = {
        name: dotted.get(rules.mapping(score, "a score"), "value") for name, score in scores.items()
    }
    verdict = rules.gate.verdict
    for value in (
        [dotted.get(sample, verdict)] if verdict else (dotted.get(values, name) for name in scorers)
    ):
        parts = (
            value.values()
            if isinstance(value, dict)
            else value
            if isinstance(value, list)
            else [value]
        )
        yield worst(rules.judge(part, None, _GRADES) for part in parts)


def _aborted(header: dict[str, Any]) -> str | None:
    if header.get("invalidated"):
        return "its samples were invalidated"
    status = header.get("status", "started")
    return None if status == "success" else f"its status is {brief(status)}"


def _from_archive(file: ResultsFile, rules: Rules) -> tuple[dict[str, Any], Any]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(file.data))

        def member(name: str) -> Any:
            shown, info = f"{file.path}:{name}", archive.getinfo(name)
            check_size(info.file_size, shown)
            if info.file_size > max(info.compress_size * _MAX_EXPANSION, _EXPANSION_ALLOWANCE):
                raise rules.error(
                    f"{name} expands past the limit of 1,000 times its size and 100 MB"
                )
            with archive.open(info) as stream:
                return json_file.read(stream.read(info.file_size), shown).value

        names = set(archive.namelist())
        if "header.json" in names and "summaries.json" in names:
            return rules.mapping(member("header.json"), "the header"), member("summaries.json")
        # A run that was killed leaves only its journal.
        return {
            **rules.mapping(member("_journal/start.json"), "the header"),
            "status": "started",
        }, []
    except (
        zipfile.BadZipFile,
        KeyError,
        EOFError,
        OSError,
        ValueError,
        RuntimeError,
        OverflowError,
        zlib.error,
        ZstdError,
    ):
        raise rules.error("is no whole Inspect log: the archive is cut off or corrupt") from None
