"""How skewguard writes a manifest's members: one entry a line, sorted, so that changes merge."""

import json
from typing import Any, NamedTuple

from skewguard import formats
from skewguard.lockstep.manifest import Manifest

LISTS = ("expectations", "files")

_json = json.JSONEncoder(ensure_ascii=False).encode


class Style(NamedTuple):
    is_yaml: bool
    is_spaced: bool  # an empty line parts the entries, so that edits of neighbours merge too

    @classmethod
    def of(cls, manifest: Manifest) -> "Style":
        return cls(formats.format_of(manifest.path) == "yaml", manifest.declares_pins)

    def value(self, value: Any) -> str:
        if not self.is_yaml:
            return _json(value)
        from skewguard.formats import yaml_text

        return yaml_text.flow(value)

    def member(self, key: str, value: Any) -> str:
        return f"{self.value(key)}: {self.value(value)}"

    def field(self, key: str, value: Any) -> str:
        """A member of the manifest itself."""
        if key not in LISTS or not value:
            return self.member(key, value)
        members = [self.member(name, value[name]) for name in sorted(value)]
        line_end = "\n\n" if self.is_spaced else "\n"
        if self.is_yaml:
            return f"{key}:\n  " + f"{line_end}  ".join(members)
        return f'"{key}": {{\n    ' + f",{line_end}    ".join(members) + "\n  }"


def render(manifest: Manifest) -> bytes:
    style = Style.of(manifest)
    fields = [style.field(key, value) for key, value in manifest.fields.items()]
    if style.is_yaml:
        return encoded("\n".join(fields) + "\n")
    return encoded("{\n  " + ",\n  ".join(fields) + "\n}\n")


def encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # a lone surrogate becomes its JSON escape
