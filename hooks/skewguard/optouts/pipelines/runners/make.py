"""Makefiles."""

import re
from collections.abc import Iterator

from skewguard.optouts.pipelines import source
from skewguard.optouts.pipelines.shell import shell_script
from skewguard.optouts.pipelines.source import Call, Scope, Shell, Text

_EXPRESSIONS = r"\$\$|\$\((?:[^()]|\([^()]*\))*\)|\$\{[^{}]*\}|\$[@<^*?]"
_ASSIGNMENT = re.compile(
    r"\s*(?:[^\s:=]+\s*:\s+)?(?:(?:export|override)\s+)*([\w.-]+)\s*[:?+!]*=\s*"
)
_RULE = re.compile(r"([^\s:=][^:=]*?)\s*&?::?(?!=)([^;]*);?")


def read(text: Text, path: str) -> Iterator[Call]:
    assignments: list[tuple[str, Text]] = []
    rules: list[tuple[str, str, list[Text]]] = []  # targets, prerequisites, recipe
    defining = None
    for line in source.logical_lines(text):
        if line.startswith("\t") and rules and not defining:
            rules[-1][2].append(line.part(1))
            continue
        line = line.part(0, len(re.split(r"(?<!\\)#", line, maxsplit=1)[0]))
        if block := re.match(r"\s*(?:(?:override\s+)?define\s+([\w.-]+)|endef\b)", line):
            defining = block[1]
        elif defining:
            assignments.append((defining, line))
        elif assignment := _ASSIGNMENT.match(line):
            assignments.append((assignment[1], line.part(assignment.end())))
        elif rule := _RULE.match(line):
            rules.append((rule[1], rule[2], [line.part(rule.end())] if line[rule.end() :] else []))
        elif "$(" in line:
            assignments.append(("", line))

    variables = source.bound(assignments)
    variables = {
        name: [w._replace(text=w.text.rstrip("\\")) for w in ws] for name, ws in variables.items()
    }
    settings = {name: " ".join(word.text for word in words) for name, words in variables.items()}
    shell = Shell().with_options(
        f"{settings.get('SHELL', '')} {settings.get('.SHELLFLAGS', '')}".split()
    )
    ignored = [prerequisites.split() for targets, prerequisites, _ in rules if targets == ".IGNORE"]
    ignores_all = [] in ignored or re.search(
        r"(?<!\S)(-[a-z]*i|--ignore-errors)", settings.get("MAKEFLAGS", "")
    )
    one_shell = any(targets == ".ONESHELL" for targets, _, _ in rules)

    yield from (source.value(f"{name}=", value, Scope()) for name, value in assignments)
    for targets, prerequisites, recipe in rules:
        is_ignored = ignores_all or any(set(targets.split()) & set(names) for names in ignored)
        mask = ".IGNORE or `make -i` covers it" if is_ignored else None
        scope = Scope(targets, variables, shell, mask, tuple(prerequisites.split()))
        for script in [source.joined(recipe, "\n")] if one_shell else recipe:
            yield from recipe_calls(script, scope, _EXPRESSIONS)


def recipe_calls(script: Text, scope: Scope, expressions: str) -> Iterator[Call]:
    """A recipe as make and just run it: less `@` and `-`, and the indent after a continuation."""
    prefix = script[: len(script) - len(script.lstrip("@+- \t"))]
    scope = scope.masked("a leading `-` ignores its status" if "-" in prefix else None)
    cuts = [match.span() for match in re.finditer(r"(?<=\\\n)\t|(?<=[^\\]\n)[@+\s]*[@+]", script)]
    starts, ends = [len(prefix), *(end for _, end in cuts)], [*(start for start, _ in cuts), None]
    parts = [script.part(start, end) for start, end in zip(starts, ends, strict=True)]
    return shell_script.calls(source.joined(parts, ""), scope, expressions)
