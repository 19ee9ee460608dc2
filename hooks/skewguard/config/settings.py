"""Checked access to skewguard's own YAML files, in which every scalar is read as text."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

from skewguard.base.errors import CannotCheck, suggestion
from skewguard.formats import Document, Trail
from skewguard.repo.cache import Cache
from skewguard.repo.snapshot import Snapshot

Value = TypeVar("Value")

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def parse(data: bytes, path: str) -> Document:
    if path.endswith(".toml"):
        from skewguard.formats import toml_file

        return toml_file.read(data, path)
    from skewguard.formats import yaml_file

    return yaml_file.read_one(data, path, yaml_file.as_text)


def load(snapshot: Snapshot, path: str, remembered: Cache) -> "Settings":
    """Values come from the cache, which spares a hook the import of PyYAML."""
    (value,) = remembered.map(
        ("settings", path), snapshot, [path], lambda *file: parse(*file).value
    )
    return Settings(value, path, lambda trail: parse(snapshot.read(path), path).line(trail))


def of(data: bytes, path: str) -> "Settings":
    document = parse(data, path)
    return Settings(document.value, path, document.line)


class Settings:
    """A value in a file, which can name its place in an error."""

    def __init__(
        self, value: Any, path: str, locate: Callable[[Trail], int | None], trail: Trail = ()
    ) -> None:
        self.value = value
        self._path = path
        self._locate = locate
        self._trail = trail

    @property
    def line(self) -> int | None:
        return self._locate(self._trail)

    def line_of(self, trail: Trail) -> int | None:
        """The line of a value inside it."""
        return self._locate((*self._trail, *trail))

    def error(self, problem: str) -> CannotCheck:
        name = ".".join(key for key in self._trail if isinstance(key, str))
        return CannotCheck(f"{name or 'the file'} {problem}", self._path, self.line)

    def __getitem__(self, key: str) -> "Settings":
        return self._child(key, self._mapping().get(key))

    def __contains__(self, key: str) -> bool:
        return key in self._mapping()

    def _child(self, key: str | int, value: Any) -> "Settings":
        return Settings(value, self._path, self._locate, (*self._trail, key))

    def _mapping(self) -> dict[str, Any]:
        if self.value is not None and not isinstance(self.value, dict):
            raise self.error("must be a mapping")
        return self.value or {}

    def over(self, defaults: Mapping[str, Any]) -> "Settings":
        return Settings({**defaults, **self._mapping()}, self._path, self._locate, self._trail)

    def only(self, known: Collection[str]) -> "Settings":
        for key in self._mapping():
            if key not in known:
                hint = suggestion(key, known) or f" (known: {', '.join(known)})"
                raise CannotCheck(f"unknown key {key!r}{hint}", self._path, self[key].line)
        return self

    def versioned(self) -> "Settings":
        if self["version"].required() != "1":
            raise self["version"].error("must be 1; a later one needs a later skewguard")
        return self

    def items(self) -> list[tuple[str, "Settings"]]:
        return [(key, self[key]) for key in self._mapping()]

    def each(self) -> list["Settings"]:
        """The items of a list. One value alone is a list of one."""
        if isinstance(self.value, list):
            return [self._child(position, item) for position, item in enumerate(self.value)]
        return [] if self.value is None else [self]

    def text(self) -> str | None:
        if self.value is not None and not isinstance(self.value, str):
            raise self.error("must be a single value")
        return self.value

    def required(self) -> str:
        text = self.text()
        if not text or not text.strip():
            raise self.error("needs a value")
        return text

    def texts(self) -> tuple[str, ...]:
        return tuple(item.required() for item in self.each())

    def flag(self) -> bool:
        if isinstance(self.value, bool):  # from TOML
            return self.value
        answer = _BOOLEANS.get((self.text() or "false").lower())
        if answer is None:
            raise self.error("must be true or false")
        return answer

    def choice(self, options: Sequence[str]) -> str | None:
        text = self.text()
        if text is not None and text.lower() not in options:
            raise self.error(f"must be one of {', '.join(options)}")
        return text and text.lower()
