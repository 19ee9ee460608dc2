"""The table of formats: bytes to plain values that can say which line they came from."""

from functools import cache
from importlib import import_module
from typing import NamedTuple

from skewguard.base.errors import CannotCheck
from skewguard.formats.checks import check_content, decode
from skewguard.formats.conflict_markers import check_no_conflict, conflict_line, sides
from skewguard.formats.document import Contents, Document, Header, Reader, Trail

__all__ = [
    "EXTENSIONS",
    "FORMATS",
    "NAMES",
    "Contents",
    "Document",
    "Format",
    "Header",
    "Trail",
    "check_content",
    "check_no_conflict",
    "conflict_line",
    "decode",
    "format_for",
    "format_of",
    "read_document",
    "sides",
]


class Format(NamedTuple):
    name: str
    extensions: tuple[str, ...]
    reader: str  # a module here that is a `Reader`, imported on demand
    is_guessed: bool = False  # `init` tries its reader on files whose extension tells nothing
    overrides: tuple[str, ...] = ()  # formats whose files it takes, where the config names it

    def read(self, data: bytes, path: str, header: Header | None = None) -> Contents:
        return _reader(self.reader).contents(data, path, header)


FORMATS = (  # those that are guessed are tried in this order, so the strictest comes first
    Format("json", (".json",), "json_file", is_guessed=True),
    Format("jsonl", (".jsonl", ".ndjson"), "jsonl_file", is_guessed=True, overrides=("json",)),
    Format("yaml", (".yaml", ".yml"), "yaml_file", is_guessed=True),
    Format("csv", (".csv",), "table_file"),
    Format("tsv", (".tsv",), "table_file"),
)
NAMES = tuple(format.name for format in FORMATS)
EXTENSIONS = {extension: format.name for format in FORMATS for extension in format.extensions}
_BY_NAME = {format.name: format for format in FORMATS}


def format_of(path: str) -> str | None:
    """The name of the format that the extension tells."""
    return EXTENSIONS.get(path[path.rfind(".") :].lower())


def format_for(path: str, configured: str | None) -> Format:
    """The format of a corpus file: by its extension, or else as `corpus.format` says."""
    by_extension = format_of(path)
    if configured and (not by_extension or by_extension in _BY_NAME[configured].overrides):
        return _BY_NAME[configured]
    if by_extension:
        return _BY_NAME[by_extension]
    raise CannotCheck(
        "its extension does not tell its format; set corpus.format, or add it to corpus.exclude",
        path,
    )


def read_document(data: bytes, path: str) -> Document:
    """The one document of a JSON or YAML file."""
    if format_of(path) == "yaml":
        from skewguard.formats import yaml_file

        return yaml_file.read_one(data, path)
    from skewguard.formats import json_file

    return json_file.read(data, path)


@cache
def _reader(module: str) -> Reader:
    return import_module(f"{__name__}.{module}")
