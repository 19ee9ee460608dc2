"""One file's way from bytes to text, to calls, to steps."""

import re
from collections.abc import Sequence
from importlib import import_module
from itertools import chain

from skewguard.base.errors import too_deep
from skewguard.base.patterns import any_match
from skewguard.config import Pipelines
from skewguard.optouts.pipelines import readers
from skewguard.optouts.pipelines.calls import Call
from skewguard.optouts.pipelines.classifier import Classifier
from skewguard.optouts.pipelines.text import decoded
from skewguard.optouts.steps import Job, Step

_SHELL_SHEBANG = r"#!.*\b(ba|da|k|z)?sh\b"


def steps_in(data: bytes, path: str, settings: Pipelines) -> list[Step]:
    try:
        return Classifier(settings).steps(_calls(data, path, settings), path)
    except RecursionError:
        raise too_deep(path) from None


def jobs_in(data: bytes, path: str, settings: Pipelines) -> dict[str | None, Job]:
    by_job: dict[str | None, list[Call]] = {}
    for call in _calls(data, path, settings):
        by_job.setdefault(call.scope.job, []).append(call)
    return {name: _job(calls) for name, calls in by_job.items()}


def _job(calls: Sequence[Call]) -> Job:
    scopes = [call.scope for call in calls]
    return Job(
        needs=frozenset(chain(*{scope.needs for scope in scopes})),
        conditions=frozenset.intersection(*{frozenset(scope.conditions) for scope in scopes}),
        content=tuple(call.text for call in calls),
    )


def _calls(data: bytes, path: str, settings: Pipelines) -> list[Call]:
    text = decoded(data)
    reader = import_module(f"skewguard.optouts.pipelines.{_reader(path, text, settings)}")
    return list(reader.read(text, path))


def _reader(path: str, text: str, settings: Pipelines) -> str:
    if by_name := readers.reader_for(path):
        return by_name
    if re.match(_SHELL_SHEBANG, text):
        return readers.SHELL
    if any_match(settings.include, path):
        return readers.LINE_BY_LINE
    return readers.PLAIN_TEXT
