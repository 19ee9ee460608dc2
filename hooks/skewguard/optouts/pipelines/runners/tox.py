"""tox.ini. configparser keeps no lines, and the format is one key and its indented lines."""

import re
from collections.abc import Iterator

from skewguard.optouts.pipelines import source
from skewguard.optouts.pipelines.runners import make
from skewguard.optouts.pipelines.source import Call, Scope, Text

_EXPRESSIONS = r"(?<!\$)\{(?:[^{}]|\{[^{}]*\})*\}"


def read(text: Text, path: str) -> Iterator[Call]:
    sections: dict[str, dict[str, list[Text]]] = {}
    section: dict[str, list[Text]] = sections.setdefault("", {})
    values: list[Text] = []
    for line in source.logical_lines(Text(re.sub(r"(?m)^[ \t]*[#;].*|[ \t]#.*", "", text))):
        if header := re.fullmatch(r"\[(.+)\]\s*", line):
            section = sections.setdefault(header[1], {})
        elif setting := re.match(r"([\w.-]+)\s*[=:]\s*", line):
            values = section.setdefault(setting[1], [])
            values += [line.part(setting.end())] if line[setting.end() :] else []
        else:
            values.append(line.part(len(line) - len(line.lstrip())))

    settings = [
        (variable[1], line.part(variable.end()))
        if (variable := re.match(r"(\w+)\s*=\s*", line))
        else (key, line)
        for section in sections.values()
        for key, lines in section.items()
        for line in lines
        if not key.startswith("commands") and key != "description"
    ]
    variables = source.bound(settings)
    yield from (source.value(f"{name}=", value, Scope()) for name, value in settings)
    base = sections.get("testenv", {})
    for name, own in sections.items():
        effective = {**base, **own} if name.startswith("testenv") else own
        ignores = any("true" in line.lower() for line in effective.get("ignore_outcome", ()))
        scope = Scope(name, variables).masked("ignore_outcome" if ignores else None)
        # Inherited commands were read under [testenv], and matter again only where they are masked.
        for key, lines in (effective if "ignore_outcome" in own and ignores else own).items():
            for line in lines if key.startswith("commands") else ():
                factors = re.match(r"[\w!,{}.-]+:\s+", line)
                yield from make.recipe_calls(
                    line.part(factors.end() if factors else 0), scope, _EXPRESSIONS
                )
