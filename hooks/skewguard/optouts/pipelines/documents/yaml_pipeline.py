"""YAML pipelines and package.json, templates included."""

import re
from collections.abc import Iterator
from typing import Any

from skewguard.formats import yaml_file
from skewguard.optouts.pipelines import line_by_line
from skewguard.optouts.pipelines.calls import (
    Call,
    Scope,
    value_call,
)
from skewguard.optouts.pipelines.documents import walk
from skewguard.optouts.pipelines.documents.yaml_scalar import YamlScalar
from skewguard.optouts.pipelines.text import (
    Text,
)

_TEMPLATE_TAG = r"(?s)(?<!\$)\{\{.{0,2000}?\}\}|\{%.{0,2000}?%\}|\{#.{0,2000}?#\}"
_CONTROL_TAG = r"\{[%#]|\{\{-?\s*(?:if|else|end|range|with|define|/\*)"
_COMMENT_TAG = r"\{#|\{\{-?\s*/\*"
_PROSE_LINE = r"(?m)^[ \t-]*(?:name|description|displayName|label):.*"
_NOT_FOR_LIBYAML = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"


def read(text: Text, path: str) -> Iterator[Call]:
    """As YAML, or else as a template of YAML, or else line by line."""
    written = re.sub(_NOT_FOR_LIBYAML, " ", text)
    if documents := parse(text, path):
        yield from walk.calls(documents, path)
    elif documents := parse(Text(re.sub(_TEMPLATE_TAG, _blanked, written)), path):
        yield from walk.calls(documents, path)
        for tag in re.finditer(_TEMPLATE_TAG, written):
            if not re.match(_COMMENT_TAG, tag[0]):
                yield value_call("", text.part(*tag.span()), Scope())
    else:
        yield from line_by_line.calls(Text(re.sub(_PROSE_LINE, "", written)), Scope())


def parse(text: Text, path: str) -> list[Any] | None:
    """Its documents, or None if it is no YAML."""
    written = re.sub(_NOT_FOR_LIBYAML, " ", text)
    lines = written.split("\n")

    def scalar(event: Any) -> YamlScalar:
        return YamlScalar(event, lines, text.line)

    try:
        documents = yaml_file.read(written.encode(), path, scalar, lenient=True)
    except yaml_file.InvalidYaml:
        return None
    return [document.value for document in documents]


def _blanked(tag: re.Match[str]) -> str:
    """What takes a template tag's place, on as many lines."""
    newlines = "\n" * tag[0].count("\n")
    if re.match(_CONTROL_TAG, tag[0]) or _stands_alone(tag):
        return newlines
    return "_" + newlines


def _stands_alone(tag: re.Match[str]) -> bool:
    line_start = tag.string.rfind("\n", 0, tag.start()) + 1
    before = tag.string[line_start : tag.start()]
    after = tag.string[tag.end() : tag.end() + 1]
    return not before.strip() and after in ("\n", "")
