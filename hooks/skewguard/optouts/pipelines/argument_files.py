"""Follows `@args.txt` and `$(cat args.txt)` into the tracked files that they name."""

import posixpath
from collections.abc import Iterator, Sequence

from skewguard.base.patterns import join
from skewguard.config import Config
from skewguard.optouts.pipelines import line_by_line
from skewguard.optouts.pipelines.classifier import Vocabulary
from skewguard.optouts.pipelines.source import UNKNOWN, Scope, Word, text_of
from skewguard.optouts.steps import Step
from skewguard.repo.snapshot import Snapshot


def applied(commands: Sequence[Step], snapshot: Snapshot, config: Config) -> list[Step]:
    """What the files hold counts for the command, and their names become paths."""
    vocabulary = Vocabulary(config.pipelines)
    by_name: dict[str, list[str]] = {}
    for path in snapshot.listing.files:
        by_name.setdefault(posixpath.basename(path), []).append(path)

    def find(typed: str, user: str) -> list[str]:
        # The working directory is unknown: try the likely ones, then any.
        tail = posixpath.normpath(typed.rpartition(UNKNOWN)[2].lstrip("/") or ".")
        likely = (join(folder, tail) for folder in ("", posixpath.dirname(user), config.folder))
        namesakes = by_name.get(posixpath.basename(tail), [])
        found = [path for path in likely if path in namesakes]
        return found[:1] or [p for p in namesakes if p.endswith("/" + tail.rpartition("../")[2])]

    def contents(command: Step) -> Iterator[tuple[str, list[Word]]]:
        pending, seen = list(command.argument_files), set()
        while pending:
            for path in find(pending.pop(), command.path):
                if path not in seen:
                    seen.add(path)
                    lines = line_by_line.calls(text_of(snapshot.read(path)), Scope())
                    words = [word for line in lines for word in line.words]
                    pending += (word.text[1:] for word in words if word.text.startswith("@"))
                    yield path, words

    result = []
    for command in commands:
        files = dict(contents(command))
        declares = command.declares_mode or any(map(vocabulary.declares_mode, files.values()))
        for path, words in files.items():
            if line := vocabulary.opt_out_line(words, words):
                declares = True
                # The waiver names the command too, so that a second user of the file needs its own.
                job = " ".join(filter(None, [command.path, command.job]))
                result.append(
                    Step(
                        path,
                        line,
                        job,
                        command.text,
                        command.text,
                        "other",
                        line,
                        True,
                        None,
                        (),
                        (),
                    )
                )
        names = (*files, *map(posixpath.basename, command.argument_files))
        result.append(command._replace(declares_mode=declares, argument_files=names))
    return result
