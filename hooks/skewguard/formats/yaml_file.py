"""YAML, built straight from libyaml's events.

PyYAML's own composer recurses in C and crashes on deep nesting, keeps the last of two equal keys,
forgets what was typed, and takes three times as long.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent
from yaml import SequenceStartEvent as ListStartEvent

from skewguard.base.errors import MAX_DEPTH, CannotCheck, too_deep
from skewguard.formats.checks import check_content, check_depth, duplicate_key
from skewguard.formats.conflict_markers import check_no_conflict
from skewguard.formats.document import Contents, Document, Header, Trail

MAX_EXPANSION, EXPANSION_ALLOWANCE = 100, 10_000_000

_TAG = "tag:yaml.org,2002:"
_RESOLVERS = yaml.resolver.Resolver.yaml_implicit_resolvers
_CONSTRUCTOR = yaml.constructor.SafeConstructor()
_OTHER_TAGS = ("binary", "omap", "pairs", "python", "set", "timestamp")
_SCALAR_TYPES = ("null", "bool", "int", "float")
_LONGEST_NUMBER = 4000
_NO_KEY, _MERGE = object(), object()


class InvalidYaml(CannotCheck):
    """Malformed, as opposed to past a limit."""


class _Notes:
    """What plain values forget, by the id of a container and then by key or position."""

    __slots__ = ("lines", "typed")

    def __init__(self) -> None:
        self.lines: dict[int, dict[Any, int]] = {}  # from 0, as libyaml counts
        self.typed: dict[int, dict[Any, str]] = {}  # the text of each item that is not read as text


def _construct(kind: str, text: str) -> Any:
    return getattr(_CONSTRUCTOR, f"construct_yaml_{kind}")(yaml.ScalarNode(_TAG + kind, text))


@lru_cache(maxsize=4096)
def _resolve(text: str) -> Any:
    for tag, regex in _RESOLVERS.get(text[:1], ()):
        kind = tag.removeprefix(_TAG)
        if kind in _SCALAR_TYPES and regex.match(text):
            if len(text) > _LONGEST_NUMBER:
                raise ValueError
            return _construct(kind, text)
    return text


def _tagged(event: Any) -> Any:
    kind = event.tag.removeprefix(_TAG)
    if kind in _SCALAR_TYPES and len(event.value) <= _LONGEST_NUMBER:
        return _construct(kind, event.value)
    if kind not in ("str", "!"):
        raise _foreign_tag(event)
    return event.value


def _foreign_tag(event: Any) -> yaml.MarkedYAMLError:
    if not event.tag.startswith(_TAG):  # as likely the first word of a prompt
        return _problem("a value starts with !, which makes a tag; put it in quotes", event)
    name = event.tag.removeprefix(_TAG).partition("/")[0]
    what = f"the tag !!{name}" if name in _OTHER_TAGS else "a tag"
    return _problem(f"{what} is not one of JSON's types", event)


def _problem(text: str, event: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=text, problem_mark=event.start_mark)


def as_text(event: Any) -> str | None:
    """For settings: each scalar stays as typed, but for null."""
    is_plain, _ = event.implicit
    if is_plain and event.value in ("", "~", "null", "Null", "NULL"):
        return None
    return str(event.value)


class YamlDocument(Document):
    def __init__(self, value: Any, first_line: int, notes: _Notes) -> None:
        self.value = value
        self._first_line = first_line
        self._notes = notes

    def line(self, trail: Trail = ()) -> int:
        line, value = self._first_line, self.value
        for key in trail:
            lines = self._lines_in(value)
            if key not in lines:
                break
            line, value = lines[key], value[key]
        return line + 1

    def as_typed(self, mapping: dict[str, Any], key: str) -> Any:
        return self._notes.typed[id(mapping)].get(key, mapping[key])

    def _lines_in(self, value: Any) -> dict[Any, int]:
        if isinstance(value, dict | list):
            return self._notes.lines[id(value)]
        return {}


def contents(data: bytes, path: str, header: Header | None) -> Contents:
    return Contents(read(data, path))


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
    if not yaml.__with_libyaml__:
        raise CannotCheck(
            "this PyYAML was built without libyaml, which skewguard needs; install its wheel: "
            "pip install --force-reinstall --only-binary :all: PyYAML"
        )
    check_content(data, path)
    try:
        roots, notes = _build(data, path, scalar, lenient)
    except yaml.MarkedYAMLError as error:
        check_no_conflict(data, path)
        raise _explained(error, data, path) from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise InvalidYaml(f"is not valid UTF-8 YAML: {error.reason}", path, line) from None
    documents = []
    for position, line in notes.lines[id(roots)].items():
        if roots[position] is not None:
            documents.append(YamlDocument(roots[position], line, notes))
    if not documents:
        raise InvalidYaml("is empty", path, 1)
    return documents


def _explained(error: yaml.MarkedYAMLError, data: bytes, path: str) -> CannotCheck:
    line = None
    if error.problem_mark:
        last_line = data.rstrip().count(b"\n")
        line = min(error.problem_mark.line, last_line) + 1
    if "nesting depth" in str(error.problem):  # libyaml's own limit, met while it looks ahead
        return too_deep(path, line)
    cause = " ".join(filter(None, [error.problem, error.context]))
    if "cannot start any token" in cause:
        cause = "a tab indents this line, or a value that starts with ` @ or % needs quotes"
    return InvalidYaml(f"is not valid YAML: {cause}", path, line)


def _build(  # noqa: C901
    data: bytes, path: str, scalar: Callable[[Any], Any] | None, lenient: bool
) -> tuple[list[Any], _Notes]:
    """The root of each document.

    One flat loop over local variables. With a method for each kind of event, the loop's own work
    takes 1.5 times as long, and reading a file, libyaml's part included, 1.2 times.
    """
    aliases = _Aliases(len(data), path)
    roots: list[Any] = []
    top: Any = roots  # the container being filled
    notes = _Notes()
    lines = notes.lines[id(roots)] = {}
    typed = notes.typed[id(roots)] = {}
    key: Any = None  # in a list: None; in a mapping: _NO_KEY, or the key that awaits its value
    merges: list[Any] | None = None
    above: list[Any] = []
    event: Any
    parser = yaml.cyaml.CParser(data)  # type: ignore[attr-defined]
    for event in iter(parser.get_event, None):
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
            lines = notes.lines[id(top)] = {}
            typed = notes.typed[id(top)] = {}
            merges = None
            if event.anchor:
                aliases.begin(event)
            continue
        elif kind is MappingEndEvent or kind is SequenceEndEvent:
            value, text, last, sources = top, None, event, merges
            top, key, lines, typed, merges, event, added_before = above.pop()
            if sources:
                _merge(value, sources, notes, event, lenient)
            if lenient and event.tag and kind is SequenceEndEvent:
                value = {event.tag: value}
                notes.lines[id(value)], notes.typed[id(value)] = {}, {}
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
                first = f"at {path}:{lines[key] + 1}"
                raise duplicate_key(key, path, event.start_mark.line + 1, first=first)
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
            check_depth(root, path)
    return roots, notes


def _keep(mapping: dict[Any, Any], key: Any, text: str | None) -> Any:
    """A key under which nothing is lost. A container that stood as a key becomes an item.

    What sets it apart follows a NUL, which YAML does not allow in a file.
    """
    if text is None:
        mapping[f"\0{len(mapping)}"] = key
        return f"\0{len(mapping)}"
    if text in mapping:
        return f"{text}\0{len(mapping)}"
    return key or text


def _merge(
    target: dict[Any, Any], sources: list[Any], notes: _Notes, event: Any, lenient: bool
) -> None:
    """Applies `<<`. A mapping's own keys win, then later sources."""
    for source in reversed(sources):
        if not isinstance(source, dict):
            if lenient:
                continue
            raise _problem("<< takes a mapping or a list of mappings", event)
        added = [key for key in source if key not in target]
        _copy(added, source, target)
        _copy(added, notes.lines[id(source)], notes.lines[id(target)])
        _copy(added, notes.typed[id(source)], notes.typed[id(target)])


def _copy(keys: list[Any], source: dict[Any, Any], target: dict[Any, Any]) -> None:
    target.update((key, source[key]) for key in keys if key in source)


class _Anchor(NamedTuple):
    value: Any
    text: str | None  # None for a container
    size: int  # with its own aliases written out


class _Aliases:
    """Anchors, and the size that the file would have with its aliases written out."""

    def __init__(self, size: int, path: str) -> None:
        self.added = 0
        self._size = size
        self._path = path
        self._anchors: dict[str, _Anchor | None] = {}  # None until its container ends

    def begin(self, event: Any) -> None:
        self._anchors[event.anchor] = None

    def define(self, first: Any, last: Any, value: Any, text: str | None, before: int) -> None:
        size = last.end_mark.index - first.start_mark.index + self.added - before
        self._anchors[first.anchor] = _Anchor(value, text, size)

    def expand(self, event: Any, lenient: bool) -> tuple[Any, str | None]:
        line = event.start_mark.line + 1
        if event.anchor not in self._anchors:
            if lenient:
                return None, ""
            raise _problem("an alias has no anchor; a value that starts with * needs quotes", event)
        anchor = self._anchors[event.anchor]
        if anchor is None:
            raise CannotCheck(f"the alias *{event.anchor} makes a cycle", self._path, line)
        self.added += anchor.size
        if self._size + self.added > max(self._size * MAX_EXPANSION, EXPANSION_ALLOWANCE):
            limit = f"the limit of {MAX_EXPANSION} times its size and 10 MB"
            raise CannotCheck(f"its aliases expand it past {limit}", self._path, line)
        return anchor.value, anchor.text
