"""The table of formats: bytes to plain values that can say which line they came from."""

import posixpath
from functools import cache
from importlib import import_module
from typing import NamedTuple

from skewguard.base.errors import CannotCheck
from skewguard.formats.checks import check_content, check_no_dvc_pointer, decode, unzipped
from skewguard.formats.conflict_markers import check_no_conflict, conflict_line, sides
from skewguard.formats.document import Body, Contents, Document, Header, Reader, Trail

__all__ = [
    "EXTENSIONS",
    "FORMATS",
    "NAMES",
    "Body",
    "Contents",
    "Document",
    "Format",
    "Header",
    "Trail",
    "check_content",
    "check_no_conflict",
    "conflict_line",
    "decode",
    "extension_of",
    "format_for",
    "format_named_by",
    "format_of",
    "in_a_folder",
    "read_document",
    "sides",
]


class Format(NamedTuple):
    name: str
    extensions: tuple[str, ...]
    reader: str  # a module here that is a `Reader`, imported on demand
    is_guessed: bool = False  # `init` tries its reader on files whose extension tells nothing
    overrides: tuple[str, ...] = ()  # formats whose files it takes, where the config names it
    is_usual: bool = True  # a folder stands for its files even if the config does not name it

    def read(self, data: bytes, path: str, header: Header | None = None) -> Contents:
        check_no_dvc_pointer(path)
        if not path.lower().endswith(_GZIP):
            return _reader(self.reader).contents(data, path, header)
        contents = _reader(self.reader).contents(unzipped(data, path), path, header)
        return contents._replace(find_body=None)  # its offsets are not those of `data`


FORMATS = (  # those that are guessed are tried in this order, so the strictest comes first
    Format("json", (".json",), "json_file", is_guessed=True),
    Format("jsonl", (".jsonl", ".ndjson"), "jsonl_file", is_guessed=True, overrides=("json",)),
    Format("yaml", (".yaml", ".yml"), "yaml_file", is_guessed=True),
    Format("csv", (".csv",), "table_file"),
    Format("tsv", (".tsv",), "table_file"),
    Format("toml", (".toml",), "toml_file", is_usual=False),
    Format("markdown", (".md", ".markdown"), "markdown_file", is_usual=False),
    Format("text", (".txt",), "text_file", overrides=("csv", "tsv"), is_usual=False),
    Format("parquet", (".parquet",), "parquet_file", is_usual=False),
)
NAMES = tuple(format.name for format in FORMATS)
_ALL_EXTENSIONS = {extension: format for format in FORMATS for extension in format.extensions}
EXTENSIONS = {end: format.name for end, format in _ALL_EXTENSIONS.items() if format.is_usual}
_GZIP = ".gz"
_BY_NAME = {format.name: format for format in FORMATS}


def format_of(path: str) -> str | None:
    """The name of the usual format that the extension tells."""
    return EXTENSIONS.get(path[path.rfind(".") :].lower())


def extension_of(path: str) -> str:
    """As it is spelt, with the `.gz` after it."""
    stem, extension = posixpath.splitext(path)
    if extension.lower() == _GZIP:
        return posixpath.splitext(stem)[1] + extension
    return extension


def format_named_by(path: str) -> Format | None:
    """Any format that the extension tells, also beneath gzip."""
    name = path.lower().removesuffix(_GZIP)
    return _ALL_EXTENSIONS.get(name[name.rfind(".") :])


def in_a_folder(configured: str | None) -> tuple[str, ...]:
    """The extensions that a folder stands for."""
    return (*EXTENSIONS, *(_BY_NAME[configured].extensions if configured else ()))


def format_for(path: str, configured: str | None) -> Format:
    """The format of a corpus file: by its extension, or else as `corpus.format` says."""
    named = format_named_by(path)
    if configured and not (named and _holds_against(named, _BY_NAME[configured])):
        return _BY_NAME[configured]
    if named:
        return named
    check_no_dvc_pointer(path)
    raise CannotCheck(
        "its extension does not tell its format; set corpus.format, or add it to corpus.exclude",
        path,
    )


def _holds_against(named: Format, configured: Format) -> bool:
    return named.is_usual and named.name not in configured.overrides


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
