"""The table of readers. Each is a module with `read(text, path) -> Iterable[Call]`."""

import re
from functools import cache

SHELL = "shell.shell_script"
LINE_BY_LINE = "line_by_line"
PLAIN_TEXT = "plain_text"
_SHELL_SHEBANG = r"#!.*\b(ba|da|k|z)?sh\b"
MAKEFILES = r"(gnu)?makefile(\..*)?|.*\.(mk|make)"
JUSTFILES = r"\.?justfile|.*\.just"

# A regex for the file's name in lower case, and its reader. The first match wins.
READERS = (
    (r".*\.ya?ml(\.(j2|jinja2?|tpl|tmpl))?|package\.json", "documents.yaml_pipeline"),
    (r".*\.(sh|bash|zsh|ksh)", SHELL),
    (r".*\.(ps1|psm1|bat|cmd)", LINE_BY_LINE),
    (r".*\.(md|rst|txt)", None),  # so that Makefile.md is no Makefile
    (r"jenkinsfile([._-].*)?|.*\.jenkinsfile", "systems.jenkins"),
    (MAKEFILES, "runners.make"),
    (JUSTFILES, "runners.just"),
    (r"(docker|container)file([._-].*)?|.*\.dockerfile", "runners.docker"),
    (r"tox\.ini|setup\.cfg", "runners.tox"),
    (r"noxfile\.py", "runners.nox"),
    (r"(pyproject|tox|prek|pixi|\.?mise)\.toml", "documents.toml_pipeline"),
)


def reader_for(path: str) -> str | None:
    """The module, within this package, that reads files of this name."""
    match = _any_row().fullmatch(path.rpartition("/")[2].lower())
    if match is None or match.lastgroup is None:
        return None
    _, module = READERS[int(match.lastgroup.removeprefix("row"))]
    return module


def reader_of(path: str, text: str) -> str | None:
    """By the file's name, or else by its shebang."""
    return reader_for(path) or (SHELL if re.match(_SHELL_SHEBANG, text) else None)


@cache
def _any_row() -> re.Pattern[str]:
    """One regex, because every path in the repo is put to it."""
    rows = (f"(?P<row{number}>{names})" for number, (names, _) in enumerate(READERS))
    return re.compile("|".join(rows), re.S)
