"""skewguard's entry in lefthook's YAML, added and removed with every other line kept."""

import re

SCRIPT = "skewguard.sh"

_NO_VALUE = r":[ \t]*(?:#.*)?\r?\n"
_CONTENT = re.compile(r"(?m)^( *)[^\s#]")


def with_entry(text: str, stage: str, settings: str) -> str:
    """A guess by indentation, for the caller to check by parsing it."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if text and not text.endswith("\n"):
        text += newline
    if not _section(text, stage):
        text += f"{stage}:{newline}"
    section = _section(text, stage)
    assert section
    body = section[2]
    step = _indent(body) or "  "
    scripts = re.search(rf"(?m)^{step}scripts{_NO_VALUE}", body)
    if scripts:
        before, after = body[: scripts.end()], body[scripts.end() :]
        indent = _indent(after) if len(_indent(after)) > len(step) else step * 2
    else:
        before, after, indent = f"{step}scripts:{newline}", body, step * 2
    entry = f"{indent}{SCRIPT}: {settings}{newline}"
    return text[: section.start(2)] + before + entry + after + text[section.end() :]


def without_entry(text: str, stage: str) -> str:
    """Also without the keys that held nothing else."""
    section = _section(text, stage)
    if not section:
        return text
    entry = rf"(?m)^( +)\W?{re.escape(SCRIPT)}\W?:.*\n?(?:\1 +\S.*\n?)*"
    body, found = re.subn(entry, "", section[2])
    if not found:
        return text
    body = re.sub(rf"(?m)^( +)scripts{_NO_VALUE}(?!(?:\s*#.*\n|\s*\n)*\1 +[^\s#])", "", body)
    head = section[1] if _CONTENT.search(body) else ""
    return text[: section.start()] + head + body + text[section.end() :]


def _section(text: str, stage: str) -> re.Match[str] | None:
    return re.search(rf"(?m)^({stage}{_NO_VALUE})((?:[ #].*\n?|\r?\n)*)", text)


def _indent(text: str) -> str:
    first = _CONTENT.search(text)
    return first[1] if first else ""
