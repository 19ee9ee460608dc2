"""Writes YAML values on one line."""

import re
from collections.abc import Iterable
from typing import Any

import yaml


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = None if data.isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)

    def check_simple_key(self) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)


def _dump(value: Any, flow: bool) -> str:
    return yaml.dump(
        [value],
        Dumper=_Dumper,
        default_flow_style=flow,
        width=2**30,
        allow_unicode=True,
        sort_keys=False,
    ).rstrip("\n")


def flow(value: Any) -> str:
    return _dump(value, flow=True)[1:-1]


def scalar(text: str) -> str:
    return _dump(text, flow=False).removeprefix("- ")


def comments(lines: Iterable[str], values: str) -> list[str]:
    """The comments on these lines, which hold `values`. A `#` inside a value starts none."""
    found = filter(None, (re.search(r"(?<!\S)#.*", line) for line in lines))
    return [match[0] for match in found if match[0].rstrip("\"'} ") not in values]
