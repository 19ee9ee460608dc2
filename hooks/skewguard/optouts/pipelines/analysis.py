"""One file's way from bytes to text, to calls, to steps."""

import re
from importlib import import_module

from skewguard.base.errors import too_deep
from skewguard.base.patterns import any_match
from skewguard.config import Pipelines
from skewguard.optouts.pipelines import readers
from skewguard.optouts.pipelines.classifier import Classifier
from skewguard.optouts.pipelines.text import decoded
from skewguard.optouts.steps import Step

_SHELL_SHEBANG = r"#!.*\b(ba|da|k|z)?sh\b"


def steps_in(data: bytes, path: str, settings: Pipelines) -> list[Step]:
    text = decoded(data)
    module = _reader(path, text, settings)
    if module is None:
        return []
    reader = import_module(f"skewguard.optouts.pipelines.{module}")
    try:
        calls = list(reader.read(text, path))
    except RecursionError:
        raise too_deep(path) from None
    return Classifier(settings).steps(calls, path)


def _reader(path: str, text: str, settings: Pipelines) -> str | None:
    if by_name := readers.reader_for(path):
        return by_name
    if re.match(_SHELL_SHEBANG, text):
        return readers.SHELL
    if any_match(settings.include, path):
        return readers.LINE_BY_LINE
    return None
