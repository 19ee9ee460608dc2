"""Inspect logs. Of an `.eval` archive only the header and the summaries are read."""

import sys
import zlib
from typing import Any, BinaryIO

from skewguard.base import dotted
from skewguard.base.errors import check_size
from skewguard.base.wording import brief
from skewguard.formats import check_content, json_file
from skewguard.gate.harnesses.meanings import Rules, declared_attempts
from skewguard.gate.results_files import ResultsFile
from skewguard.gate.runs import Outcome, Result, Run, worst

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

# zipfile has no one error for a damaged archive.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ZstdError,
    KeyError,
    EOFError,
    OSError,
    ValueError,
    RuntimeError,
    OverflowError,
)
_GRADES: dict[str, Outcome] = {"c": "pass", "i": "fail"}
_MAX_EXPANSION, _EXPANSION_ALLOWANCE = 1000, 100_000_000


def read(file: ResultsFile, rules: Rules) -> Run:
    if file.extension == ".eval":
        with file.open() as stream:
            header, listed = _from_archive(stream, rules)
    else:
        header = rules.mapping(file.document.value, "an Inspect log")
        listed = header.get("samples")
    spec, samples = rules.mapping(header.get("eval"), "'eval'"), rules.mappings(listed, "samples")
    rules.record(spec.get("metadata"))
    rules.record(header.get("metadata"))
    values = [_score_values(sample, rules) for sample in samples]
    scorers = rules.gate.scorers or _scorers(spec, values, rules)

    results: list[Result] = []
    systems = {"model": [spec.get("model")], "task": [spec.get("task")]}
    for sample, own in zip(samples, values, strict=True):
        if not rules.keeps(sample, systems):
            continue
        scenario = rules.find_id(sample, [rules.gate.id or ("id",)])
        if scenario is None:
            raise rules.no_id(None)
        verdicts = [dotted.get(own, name) for name in scorers]
        if rules.gate.verdict:
            verdicts = [dotted.get(sample, rules.gate.verdict)]
        outcome = "error" if sample.get("error") else _outcome(verdicts, rules)
        results.append((scenario, str(sample.get("epoch", 1)), outcome, None))
    attempts = declared_attempts(dotted.get(spec, "config.epochs"))
    return Run(file.path, results, attempts=attempts, aborted=_aborted(header))


def _score_values(sample: dict[str, Any], rules: Rules) -> dict[str, Any]:
    scores = rules.mapping(sample.get("scores") or {}, "a sample's scores")
    return {name: rules.mapping(score, "a score").get("value") for name, score in scores.items()}


def _scorers(spec: dict[str, Any], values: list[dict[str, Any]], rules: Rules) -> list[str]:
    """A scorer that judged any sample, or was meant to, must have judged every one."""
    seen = dict.fromkeys(name for own in values for name in own)
    declared = (
        str(scorer.get("name")) for scorer in rules.mappings(spec.get("scorers"), "scorers")
    )
    return [
        *seen,
        *(name for name in declared if not {name, name.rpartition("/")[2]} & seen.keys()),
    ]


def _outcome(value: Any, rules: Rules) -> Outcome:
    """A list or a mapping passes only if all of it does."""
    if not isinstance(value, dict | list):
        return rules.judge(value, None, _GRADES)
    parts = value.values() if isinstance(value, dict) else value
    return worst(_outcome(part, rules) for part in parts)


def _aborted(header: dict[str, Any]) -> str | None:
    if header.get("invalidated"):
        return "its samples were invalidated"
    status = header.get("status", "started")
    return None if status == "success" else f"its status is {brief(status)}"


def _from_archive(stream: BinaryIO, rules: Rules) -> tuple[dict[str, Any], Any]:
    check_content(stream.read(1024), rules.path)
    try:
        archive = zipfile.ZipFile(stream)
        if {"header.json", "summaries.json"}.issubset(archive.namelist()):
            header = rules.mapping(_member(archive, "header.json", rules), "the header")
            return header, _member(archive, "summaries.json", rules)
        # A run that was killed leaves only its journal.
        header = rules.mapping(_member(archive, "_journal/start.json", rules), "the header")
        return {**header, "status": "started"}, []
    except _DAMAGE:
        raise rules.error("is no whole Inspect log: the archive is cut off or corrupt") from None


def _member(archive: zipfile.ZipFile, name: str, rules: Rules) -> Any:
    shown, info = f"{rules.path}:{name}", archive.getinfo(name)
    check_size(info.file_size, shown)
    if info.file_size > max(info.compress_size * _MAX_EXPANSION, _EXPANSION_ALLOWANCE):
        raise rules.error(f"{name} expands past the limit of 1,000 times its size and 100 MB")
    with archive.open(info) as member:
        return json_file.read(member.read(info.file_size), shown).value
