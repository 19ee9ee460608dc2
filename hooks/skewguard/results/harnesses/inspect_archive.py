"""Inspect's `.eval` archives, of which only the header and the summaries are read."""

import sys
import zlib
from typing import Any, BinaryIO

from skewguard.base.errors import check_size
from skewguard.formats import check_content, json_file
from skewguard.results.harnesses.reading import BadResult, mapping, mappings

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
_MAX_EXPANSION, _EXPANSION_ALLOWANCE = 1000, 100_000_000


def read(stream: BinaryIO, path: str) -> dict[str, Any]:
    """The log as its JSON form has it, with each sample's summary for the sample."""
    check_content(stream.read(1024), path)
    try:
        archive = zipfile.ZipFile(stream)
        if {"header.json", "summaries.json"}.issubset(archive.namelist()):
            header = mapping(_member(archive, "header.json", path), "the header")
            return {**header, "samples": _member(archive, "summaries.json", path)}
        # A run that was killed leaves only its journal.
        header = mapping(_member(archive, "_journal/start.json", path), "the header")
        return {**header, "status": "started", "samples": _journalled(archive, path)}
    except _DAMAGE:
        raise BadResult("is no whole Inspect log: the archive is cut off or corrupt") from None


def _journalled(archive: zipfile.ZipFile, path: str) -> list[dict[str, Any]]:
    """The samples that had ended, whose failures stand."""
    names = [name for name in archive.namelist() if name.startswith("_journal/summaries/")]
    return [
        sample for name in names for sample in mappings(_member(archive, name, path), "samples")
    ]


def _member(archive: zipfile.ZipFile, name: str, path: str) -> Any:
    shown, info = f"{path}:{name}", archive.getinfo(name)
    check_size(info.file_size, shown)
    if info.file_size > max(info.compress_size * _MAX_EXPANSION, _EXPANSION_ALLOWANCE):
        raise BadResult(f"{name} expands past the limit of 1,000 times its size and 100 MB")
    with archive.open(info) as member:
        return json_file.read(member.read(info.file_size), shown).value
