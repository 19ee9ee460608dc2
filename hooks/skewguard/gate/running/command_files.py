"""The files of the repo that a harness's command names, such as `task.py`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import join
from skewguard.gate import setting, today
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo.git import Repo

_CODE = (".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".yaml", ".yml", ".toml")


def is_code(path: str) -> bool:
    return path.lower().endswith(_CODE)


def named(state: SuiteState, command: Sequence[str]) -> list[str]:
    """Those that are tracked, and untracked code. Any other may as well be the harness's output."""
    repo, files = state.snapshot.repo, state.snapshot.listing.files
    paths = set(_as_paths(repo, _words(command))) & files.keys()
    return today.can_be_subject(
        state, sorted(path for path in paths if files[path] or is_code(path))
    )


def _as_paths(repo: Repo, words: Iterator[str]) -> Iterator[str]:
    for word in words:
        with suppress(CannotCheck):  # on Windows, `a:b` names another drive
            yield repo.from_root(word)


def _words(command: Sequence[str]) -> Iterator[str]:
    """Also those in a script, `--config=FILE`, `task.py@name`, `test.py::name` and `-m MODULE`."""
    line = " ".join(command)
    yield from filter(None, [*command, *re.split(r"[\s;=@'\"]+|::", line)])
    for module in re.findall(r"(?<!\S)-m\s+([\w.]+)", line):
        path = module.replace(".", "/")
        yield from (f"{path}.py", f"{path}/__main__.py")


def pins(state: SuiteState, paths: Sequence[str]) -> dict[str, dict[str, str]]:
    """As groups of a setting."""
    files = state.snapshot.listing.files
    return {
        setting.SUBJECT_FILES: state.pins_of([path for path in paths if files[path]], "named"),
        setting.UNTRACKED: state.pins_of([path for path in paths if not files[path]], "named"),
    }


def unchanged(state: SuiteState, recorded: Mapping[str, str]) -> dict[str, str]:
    paths = [join(state.config.folder, name) for name in recorded]
    now = state.pins_of(list(filter(state.snapshot.has, paths)), "named")
    return {name: pin for name, pin in recorded.items() if now.get(name) == pin}
