"""YAML, built straight from libyaml's events.

PyYAML's own composer recurses in C and crashes on deep nesting, keeps the last of two equal keys,
forgets what was typed, and takes three times as long.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent
from yaml import SequenceStartEvent as ListStartEvent
from yaml._yaml import CParser

from skewguard import formats
from skewguard.base.errors import MAX_DEPTH, CannotCheck, too_deep
from skewguard.formats import Document, Trail

MAX_EXPANSION, EXPANSION_ALLOWANCE = 100, 10_000_000

_TAG = "tag:yaml.org,2002:"
_RESOLVERS = yaml.resolver.Resolver.yaml_implicit_resolvers
_CONSTRUCTOR = yaml.constructor.SafeConstructor()
_SCALAR_TYPES = ("null", "bool", "int", "float")
_NO_KEY, _MERGE = object(), object()

# By the id of a container: the line of each item, and the text of each that is not read as text.
Notes = dict[int, tuple[dict[Any, int], dict[Any, str]]]


def _construct(kind: str, text: str) -> Any:
    return getattr(_CONSTRUCTOR, f"construct_yaml_{kind}")(yaml.ScalarNode(_TAG + kind, text))


@lru_cache(maxsize=4096)
def _resolve(text: str) -> Any:
    for tag, regex in _RESOLVERS.get(text[:1], ()):
        kind = tag.removeprefix(_TAG)
        if kind in _SCALAR_TYPES and regex.match(text):
            if len(text) > 4000:
                raise ValueError
            return _construct(kind, text)
    return text


def _tagged(event: Any) -> Any:
    kind = event.tag.removeprefix(_TAG)
    if kind in _SCALAR_TYPES and len(event.value) <= 4000:
        return _construct(kind, event.value)
    if kind not in ("str", "!"):
        raise _foreign_tag(event)
    return event.value


def _foreign_tag(event: Any) -> yaml.MarkedYAMLError:
    tag = event.tag.replace(_TAG, "!!")
    return _problem(f"the tag {tag} is not one of JSON's types", event)


def _problem(text: str, event: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=text, problem_mark=event.start_mark)


def as_text(event: Any) -> str | None:
    """For settings: each scalar stays as typed, but for null."""
    is_null = event.implicit[0] and event.value in ("", "~", "null", "Null", "NULL")
    return None if is_null else str(event.value)


class YamlDocument(Document):
    def __init__(self, value: Any, first_line: int, notes: Notes) -> None:
        self.value = value
        self._first_line = first_line
        self._notes = notes

    def line(self, trail: Trail = ()) -> int:
        line, value = self._first_line, self.value
        for key in trail:
            lines = self._notes[id(value)][0] if isinstance(value, dict | list) else {}
            if key not in lines:
                break
            line, value = lines[key], value[key]
        return line + 1

    def as_typed(self, mapping: dict[str, Any], key: str) -> Any:
        return self._notes[id(mapping)][1].get(key, mapping[key])


def read_one(data: bytes, path: str, scalar: Callable[[Any], Any] | None = None) -> Document:
    first, *others = read(data, path, scalar)
    if others:
        raise CannotCheck("holds more than one YAML document", path, others[0].line())
    return first


def read(
    data: bytes, path: str, scalar: Callable[[Any], Any] | None = None, *, lenient: bool = False
) -> list[YamlDocument]:
    """The documents that are not empty.

    `scalar` turns an event into a value in place of YAML's own rules. `lenient` is for files that
    are not ours to refuse: it keeps repeated keys, and reads past tags and unknown aliases.
    """
    formats.check_content(data, path)
    try:
        roots, notes = _build(data, path, scalar, lenient)
    except yaml.MarkedYAMLError as error:
        formats.check_no_conflict(data, path)
        mark = error.problem_mark
        line = min(mark.line, data.rstrip().count(b"\n")) + 1 if mark else None
        if "nesting depth" in str(error.problem):  # libyaml's own limit, met while it looks ahead
            raise too_deep(path, line) from None
        cause = " ".join(filter(None, [error.problem, error.context]))
        if "cannot start any token" in cause:
            cause = "a tab indents this line, or a value that starts with ` @ or % needs quotes"
        raise InvalidYaml(f"is not valid YAML: {cause}", path, line) from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise InvalidYaml(f"is not valid UTF-8 YAML: {error.reason}", path, line) from None
    lines = notes[id(roots)][0]
    documents = [YamlDocument(v, lines[n], notes) for n, v in enumerate(roots) if v is not None]
    if not documents:
        raise InvalidYaml("is empty", path, 1)
    return documents


class InvalidYaml(CannotCheck):
    """Malformed, as opposed to past a limit."""


def _build(
    data: bytes, path: str, scalar: Callable[[Any], Any] | None, lenient: bool
) -> tuple[list[Any], Notes]:
    """One flat loop, because a call for each event would add a third to a cold check."""
    aliases = _Aliases(len(data), path)
    roots: list[Any] = []
    top: Any = roots  # the container being filled
    lines: dict[Any, int] = {}
    typed: dict[Any, str] = {}
    notes: Notes = {id(roots): (lines, typed)}
    key: Any = None  # in a list: None; in a mapping: _NO_KEY, or the key that awaits its value
    merges: list[Any] | None = None
    above: list[Any] = []
    event: Any
    for event in iter(CParser(data).get_event, None):
        kind = type(event)
        if kind is ScalarEvent:
            value = text = event.value
            if key is _NO_KEY and not (lenient or event.anchor or text in lines or text == "<<"):
                key, lines[text] = text, event.start_mark.line  # half of all events end here
                continue
            if scalar:
                value = scalar(event)
            elif key is not _NO_KEY or event.anchor:
                try:
                    if not event.implicit[0]:
                        value = _tagged(event) if event.tag else text
                    elif len(text) < 6 or text[0] in "0123456789+-.":
                        value = _resolve(text)
                except (ValueError, LookupError, OverflowError):
                    raise _problem("a number or a tagged value is malformed", event) from None
            if event.anchor:
                aliases.define(event, event, value, text, aliases.added)
        elif kind is MappingStartEvent or kind is ListStartEvent:
            if len(above) >= MAX_DEPTH:
                raise too_deep(path, event.start_mark.line + 1)
            if event.tag and not lenient and event.tag not in (f"{_TAG}map", f"{_TAG}seq", "!"):
                raise _foreign_tag(event)
            above.append((top, key, lines, typed, merges, event, aliases.added))
            top, key = ({}, _NO_KEY) if kind is MappingStartEvent else ([], None)
            lines, typed = notes[id(top)] = ({}, {})
            merges = None
            if event.anchor:
                aliases.begin(event)
            continue
        elif kind is MappingEndEvent or kind is SequenceEndEvent:
            value, text, last = top, None, event
            if merges:
                _merge(top, merges, notes, above[-1][5], lenient)
            top, key, lines, typed, merges, event, added_before = above.pop()
            if lenient and event.tag and kind is SequenceEndEvent:
                value = {event.tag: value}
                notes[id(value)] = ({}, {})
            if event.anchor:
                aliases.define(event, last, value, None, added_before)
        elif kind is AliasEvent:
            value, text = aliases.expand(event, lenient)
        else:
            continue

        if key is None:
            lines[len(top)] = event.start_mark.line
            top.append(value)
        elif key is _NO_KEY:
            if text is None and not lenient:
                raise _problem("a key is a list or a mapping", event)
            if text == "<<" and kind is ScalarEvent and event.implicit[0]:
                key = _MERGE
                continue
            key = text
            if lenient:
                key = _keep(top, value, text)
            elif key in lines:
                raise formats.duplicate_key(key, path, lines[key] + 1, event.start_mark.line + 1)
            lines[key] = event.start_mark.line
        elif key is _MERGE:
            merges = merges or []
            merges += reversed(value) if isinstance(value, list) else [value]
            key = _NO_KEY
        else:
            top[key] = value
            if text is not value and text is not None and value is not None:
                typed[key] = text
            key = _NO_KEY
    if aliases.added:
        for root in roots:
            formats.check_depth(root, path)
    return roots, notes


def _keep(mapping: dict[Any, Any], key: Any, text: str | None) -> Any:
    """A key under which nothing is lost. A container that stood as a key becomes an item."""
    if text is None:
        mapping[f" {len(mapping)}"] = key
        return f" {len(mapping)}"
    return f"{text} {len(mapping)}" if text in mapping else key or text


def _merge(
    target: dict[Any, Any], sources: list[Any], notes: Notes, event: Any, lenient: bool
) -> None:
    """Applies `<<`. A mapping's own keys win, then later sources."""
    for source in reversed(sources):
        if not isinstance(source, dict):
            if lenient:
                continue
            raise _problem("<< takes a mapping or a list of mappings", event)
        added = [key for key in source if key not in target]
        target.update((key, source[key]) for key in added)
        for own, theirs in zip(notes[id(target)], notes[id(source)], strict=True):
            own.update((key, theirs[key]) for key in added if key in theirs)  # type: ignore[attr-defined,index,operator]


class _Aliases:
    """Anchors, and the size that the file would have with its aliases written out."""

    def __init__(self, size: int, path: str) -> None:
        self.added = 0
        self._size = size
        self._path = path
        self._anchors: dict[str, tuple[Any, str | None, int] | None] = {}

    def begin(self, event: Any) -> None:
        self._anchors[event.anchor] = None

    def define(self, first: Any, last: Any, value: Any, text: str | None, before: int) -> None:
        size = last.end_mark.index - first.start_mark.index + self.added - before
        self._anchors[first.anchor] = (value, text, size)

    def expand(self, event: Any, lenient: bool) -> tuple[Any, str | None]:
        line = event.start_mark.line + 1
        if event.anchor not in self._anchors:
            if lenient:
                return None, ""
            raise _problem(f"the alias *{event.anchor} has no anchor", event)
        anchor = self._anchors[event.anchor]
        if anchor is None:
            raise CannotCheck(f"the alias *{event.anchor} makes a cycle", self._path, line)
        value, text, size = anchor
        self.added += size
        if self._size + self.added > max(self._size * MAX_EXPANSION, EXPANSION_ALLOWANCE):
            limit = f"the limit of {MAX_EXPANSION} times its size and 10 MB"
            raise CannotCheck(f"its aliases expand it past {limit}", self._path, line)
        return value, text
