"""Follows `@args.txt` and `$(cat args.txt)` into the tracked files that they name."""

import posixpath
from collections.abc import Iterator, Sequence

from skewguard.base.patterns import join
from skewguard.config import Config
from skewguard.optouts.pipelines import line_by_line
from skewguard.optouts.pipelines.calls import Scope
from skewguard.optouts.pipelines.flags import Flags
from skewguard.optouts.pipelines.text import UNKNOWN, Word, decoded
from skewguard.optouts.steps import Step
from skewguard.repo.snapshot import Snapshot


def applied(steps: Sequence[Step], snapshot: Snapshot, config: Config) -> list[Step]:
    """What the files hold counts for the step, and their names become paths."""
    flags = Flags(config.pipelines)
    tracked = _TrackedFiles(snapshot, config.folder)
    result: list[Step] = []
    for step in steps:
        result += _with_arguments(step, tracked.arguments_of(step), flags)
    return result


def _with_arguments(step: Step, files: dict[str, list[Word]], flags: Flags) -> Iterator[Step]:
    """A step for each file that opts out, and then the step itself."""
    declares_mode = step.declares_mode or any(map(flags.declares_mode, files.values()))
    for path, words in files.items():
        line = flags.opt_out_line(words, words)
        if line is not None:
            declares_mode = True
            yield _opt_out_in(path, line, step)
    names = (*files, *map(posixpath.basename, step.argument_files))
    yield step._replace(declares_mode=declares_mode, argument_files=names)


def _opt_out_in(path: str, line: int, user: Step) -> Step:
    return Step(
        path=path,
        line=line,
        # The waiver names the user too, so that a second user of the file needs its own.
        job=" ".join(filter(None, [user.path, user.job])),
        text=user.text,
        statement=user.text,
        role="other",
        opt_out_line=line,
        declares_mode=True,
        masked_by=None,
        argument_files=(),
        needs=(),
    )


class _TrackedFiles:
    def __init__(self, snapshot: Snapshot, config_folder: str) -> None:
        self._snapshot = snapshot
        self._config_folder = config_folder
        self._by_name: dict[str, list[str]] = {}
        for path in snapshot.listing.files:
            self._by_name.setdefault(posixpath.basename(path), []).append(path)

    def arguments_of(self, step: Step) -> dict[str, list[Word]]:
        """The words of each file that the step names, or that those files name."""
        files: dict[str, list[Word]] = {}
        pending = list(step.argument_files)
        while pending:
            for path in self._find(pending.pop(), step.path):
                if path not in files:
                    files[path] = self._words(path)
                    pending += (word.text[1:] for word in files[path] if word.text.startswith("@"))
        return files

    def _find(self, typed: str, pipeline: str) -> list[str]:
        """The working directory is unknown, so this tries the likely ones, then any."""
        known_end = posixpath.normpath(typed.rpartition(UNKNOWN)[2].lstrip("/"))
        namesakes = self._by_name.get(posixpath.basename(known_end), [])
        for folder in ("", posixpath.dirname(pipeline), self._config_folder):
            path = join(folder, known_end)
            if path in namesakes:
                return [path]
        suffix = "/" + known_end.rpartition("../")[2]
        return [path for path in namesakes if path.endswith(suffix)]

    def _words(self, path: str) -> list[Word]:
        calls = line_by_line.calls(decoded(self._snapshot.read(path)), Scope())
        return [word for call in calls for word in call.words]
