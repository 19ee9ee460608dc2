"""Conditions: what a results file records of how its answers were made and judged.

A reader notes them under flat names. `model` is the model that was asked for, `grader.ROLE` is a
grader's model, and whatever else starts with `grader.` or `scorer.` is of the judging too.
"""

import re
from collections.abc import Mapping
from typing import Any

from skewguard.base.wording import brief
from skewguard.results.table import Run

MODEL, ANSWERED_BY = "model", "answered_by"
OF_THE_JUDGE = ("grader.", "scorer.")

# Names are matched as lower-case words with a space between them.
_SECRET = (
    r"\b(api ?keys?|keys?|secrets?|passw(or)?d|credentials?|auth(orization)?|headers?|cookies?)\b"
    r"|\b(token|pat)$"
)
_CANNOT_CHANGE_AN_ANSWER = (
    r"\b(concurren\w+|connections|parallel\w*|workers|threads|batch|retry|retries|timeout|delay"
    r"|cache|verbose|debug|display|log|logs|seeds?|shuffle|shards?|epochs|repeats?|generations"
    r"|url|uri|host|port|endpoint|proxy|address|region|organization|device)\b"
    r"|\b(api base|(output|results?) (dir|path|file|folder)|(corpus|oracle) hash|ids?)$"
    r"|^(limit|(n|num|max) samples)$"
)
# Whatever its name: a URL, or a text that starts or runs on as keys do.
_SECRET_VALUE = (
    r"^(?!file:)\w+://|^(sk|pk|hf|gh[pos]|xox.)[-_]|^(?=.*\d)(?=.*[A-Z])[A-Za-z0-9+=]{20,}$"
)


def note(run: Run, name: str, value: Any) -> None:
    """Notes a value, or each value of a mapping, unless it is a secret or cannot matter."""
    if isinstance(value, Mapping):
        for key, part in value.items():
            words = _words(str(key))
            is_model = words in ("model id", "adapter id")
            if is_model or not (is_secret(str(key)) or re.search(_CANNOT_CHANGE_AN_ANSWER, words)):
                note(run, f"{name}.{key}", part)
    elif value is not None and not (isinstance(value, str) and re.search(_SECRET_VALUE, value)):
        run.conditions[name] = (
            int(value) if isinstance(value, float) and value.is_integer() else value
        )


def is_secret(name: str) -> bool:
    """Whether an option or a setting of this name holds a key."""
    return bool(re.search(_SECRET, _words(name)))


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", name)).lower()


def shown(name: str, value: Any) -> str:
    """A model's name, or any other value if it is a short label."""
    is_model = name in (MODEL, ANSWERED_BY) or re.fullmatch(r"grader\.[^.]+", name)
    if is_model and re.fullmatch(r"\S{1,120}", str(value)):
        return str(value)
    return brief(value) if isinstance(value, str | int | float) else "another value"


def is_same_model(asked: str, served: str, served_as: Mapping[str, str] = {}) -> bool:
    """Names may differ in a provider's prefix, letter case, `latest`, and a date or a number."""
    names = [asked, *(name for key, name in served_as.items() if _bare(key) == _bare(asked))]
    return any(
        re.fullmatch(rf"{re.escape(_bare(name))}([-@]\d+)*", _bare(served)) for name in names
    )


def _bare(model: str) -> str:
    return re.sub(r"[-:@]latest$", "", model.strip().lower().rpartition("/")[2])
