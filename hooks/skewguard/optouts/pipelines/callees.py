"""The scripts and tasks of this repo that a command may start."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from skewguard.optouts.pipelines.readers import JUSTFILES, MAKEFILES
from skewguard.optouts.pipelines.spelling import HANDLE_NAMES, before_any_linter, program_name
from skewguard.optouts.steps import DEFAULT_TASK

FILE = "file"
EVERY_TASK = "*"
_TAKE_A_FOLDER = ("-C", "--directory", "--prefix", "--cwd", "--dir")
_LOOKS_LIKE_A_PATH = r"[^-\s]\S*(/[^\s/]+|\.\w+)"


class Callee(NamedTuple):
    runner: str  # or FILE
    place: str  # a file as it was typed, or the folder of a task if the command names one
    task: str


class Runner(NamedTuple):
    files: str  # a regex for the names of those that define its tasks
    default: str | None  # what it starts when it is given no task
    task_options: tuple[str, ...] = ()  # if it takes tasks only after one of these
    verbs: tuple[str, ...] = ()  # one of which must come before the task


_NPM = Runner(r"package\.json", None)
_TOML = Runner(r".*\.toml", None)
_HOOKS = Runner(r"\.pre-commit-config\.ya?ml|prek\.toml", EVERY_TASK, verbs=("run",))
RUNNERS = {
    "make": Runner(MAKEFILES, DEFAULT_TASK),
    "just": Runner(JUSTFILES, DEFAULT_TASK),
    "task": Runner(r"taskfile.*\.ya?ml", "default"),
    "tox": Runner(r"tox\.(ini|toml)|setup\.cfg|pyproject\.toml", EVERY_TASK, ("-e",)),
    "nox": Runner(r"noxfile\.py", EVERY_TASK, ("-s", "-e", "--session", "--sessions")),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), _NPM),
    **dict.fromkeys(("poe", "pdm", "hatch", "pixi", "mise"), _TOML),
    **dict.fromkeys(("pre-commit", "pre_commit", "prek"), _HOOKS),
}


def of_command(words: Sequence[str]) -> Iterator[Callee]:
    """Any launcher may come first, so each word is tried until one that only handles names."""
    for position, word in enumerate(before_any_linter(words)):
        name = program_name(word)
        if name in HANDLE_NAMES or word in ("install", "uninstall"):
            return
        if name in RUNNERS and name == word.rpartition("/")[2]:
            yield from _tasks(name, words[position + 1 :])
            return
        if re.fullmatch(_LOOKS_LIKE_A_PATH, word):
            yield Callee(FILE, word, EVERY_TASK)


def runners_of(path: str) -> list[str]:
    """Those whose tasks a file of this name defines."""
    name = posixpath.basename(path).lower()
    return [runner for runner, row in RUNNERS.items() if re.fullmatch(row.files, name)]


def task_names(job: str | None) -> list[str]:
    """What a command may call this job. A make rule may have several targets."""
    return (job or "").removeprefix("testenv:").split()


def _tasks(name: str, typed: Sequence[str]) -> list[Callee]:
    runner = RUNNERS[name]
    arguments = [part for word in typed for part in _without_equals(word)]
    if runner.verbs and not set(runner.verbs).intersection(arguments):
        return []
    place = next((value for option, value in pairwise(arguments) if option in _TAKE_A_FOLDER), "")
    named = _named_tasks(runner, [word for word in arguments if word != place])
    return [Callee(name, place, task) for task in _with_implied(named, runner)]


def _with_implied(tasks: list[str], runner: Runner) -> list[str]:
    if runner is _NPM:
        return [f"{when}{task}" for when in ("pre", "", "post") for task in tasks]
    if not tasks and runner.default:
        return [runner.default]
    return tasks


def _without_equals(word: str) -> list[str]:
    if word.startswith("--"):
        return word.split("=", 1)
    return [word]


def _named_tasks(runner: Runner, arguments: Sequence[str]) -> list[str]:
    tasks: list[str] = []
    option = ""
    for word in arguments:
        if word.startswith("-"):
            option = word
        elif _names_a_task(runner, word, option):
            tasks += word.split(",")
    return tasks


def _names_a_task(runner: Runner, word: str, last_option: str) -> bool:
    if runner.task_options:
        return last_option in runner.task_options
    if runner is _HOOKS and last_option not in ("", "-a", "--all-files", "-v", "--verbose"):
        return False  # the option's value
    return word not in runner.verbs and "=" not in word and not word.isdecimal()
