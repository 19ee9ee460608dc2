"""Where results lie, and one results file."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, BinaryIO, Protocol

from skewguard import formats
from skewguard.base.errors import CannotCheck
from skewguard.base.patterns import Pattern, any_match, join
from skewguard.config import ENTRY_SUFFIX, results_path
from skewguard.formats import Document, json_file, large_json
from skewguard.lockstep.suite_state import SuiteState
from skewguard.repo.cache import Cache
from skewguard.repo.disk import read_file
from skewguard.repo.git import Repo
from skewguard.repo.snapshot import Snapshot
from skewguard.results import harnesses
from skewguard.results.table import NOTHING_ASKED, Asked

_INSPECT_LOG = re.compile(r"\.eval$|(^|/)\d{4}-\d\d-\d\dT\d\d[:-]\d\d[:-]\d\d[^/]*\.json$")
_BESIDE_INSPECT_LOGS = ("eval-set.json", "logs.json", "listing.json")

_LM_EVAL_DATE = r"(?P<date>\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(\.\d+)?)"
LM_EVAL_SAMPLES = re.compile(rf"(^|/)samples_(?P<task>[^/]+)_{_LM_EVAL_DATE}\.jsonl$")
_LM_EVAL_SUMMARY = re.compile(rf"(?P<stem>.*)_{_LM_EVAL_DATE}\.json")

# garak's and DeepEval's. They stay when a top-up renames the results, so their names must do.
_NEVER_RESULTS = (".hitlog.jsonl", ".report.html", ".deepeval-cache.json", ".test_run.lock")
# Code, prose and logs hold nothing to resume, and Inspect needs its own files to go on with a set.
_STAYS = r"\.(py|sh|[mc]?js|ts|toml|md|ipynb|html|log)$|(^|/)(\.git\w*|\.eval-set-id|\.buffer/.*)$"


class Store(Protocol):
    """A snapshot, or the disk."""

    name: str

    def select(self, pattern: Pattern) -> list[str]: ...
    def has(self, path: str) -> bool: ...
    def read(self, path: str) -> bytes: ...
    def read_all(self, paths: Sequence[str]) -> Iterator[bytes]: ...
    def open(self, path: str) -> BinaryIO: ...


class Disk:
    """Unlike the working tree, it holds ignored files too."""

    name = "the working folder"

    def __init__(self, repo: Repo) -> None:
        self._repo = repo

    def select(self, pattern: Pattern) -> list[str]:
        if not pattern.glob and self.has(pattern.root):
            return [pattern.root]
        return sorted(filter(pattern.matches, self._within_reach(pattern)))

    def _within_reach(self, pattern: Pattern) -> Iterator[str]:
        seen = set()
        top = self._repo.on_disk(pattern.root)
        for folder, subfolders, names in os.walk(top, followlinks=True):
            if os.path.realpath(folder) in seen:  # by way of a symlink
                subfolders.clear()
                continue
            seen.add(os.path.realpath(folder))
            here = join(os.path.relpath(folder, self._repo.folder).replace(os.sep, "/"), "")
            subfolders[:] = [
                name
                for name in subfolders
                if name != ".git" and pattern.may_reach(join(here, name))
            ]
            yield from (join(here, name) for name in names)

    def has(self, path: str) -> bool:
        return os.path.isfile(self._repo.on_disk(path))

    def read(self, path: str) -> bytes:
        return read_file(self._repo.on_disk(path), path)

    def read_all(self, paths: Sequence[str]) -> Iterator[bytes]:
        return map(self.read, paths)

    def open(self, path: str) -> BinaryIO:
        return open(self._repo.on_disk(path), "rb")


def store_of(snapshot: Snapshot) -> Store:
    """Results need not be committed, so the working tree stands for the whole disk."""
    return snapshot if snapshot.is_as_committed else Disk(snapshot.repo)


def matching(store: Store, pattern: Pattern) -> list[str]:
    """A folder stands for the files in it whose extension a reader knows."""

    def holds_results(path: str) -> bool:
        if results_path(path) != path:
            return False
        if is_results(path):
            return True
        return pattern.names(path) and not os.path.basename(path).startswith(".")

    return list(filter(holds_results, store.select(pattern)))


def all_matching(store: Store, patterns: Iterable[Pattern]) -> list[str]:
    """Less what a harness keeps beside its results."""
    paths = sorted({path for pattern in patterns for path in matching(store, pattern)})
    beside = _of_inspect(paths, store.has) | _of_lm_eval(paths) | _of_deepeval(paths)
    return [path for path in paths if path not in beside and not path.endswith(_NEVER_RESULTS)]


def required(store: Store, patterns: Sequence[Pattern], cure: str) -> list[str]:
    """As `all_matching`, but each pattern must match some results."""
    for pattern in patterns:
        is_a_record = results_path(pattern.path) != pattern.path  # a shell glob takes those too
        if not is_a_record and not matching(store, pattern):
            problem = f"no results here in {store.name}; they were deleted, or never written"
            raise CannotCheck(f"{problem} (to write some: {cure})", pattern.path)
    paths = all_matching(store, patterns)
    if not paths:
        raise CannotCheck("holds no results itself; name the results beside it", patterns[0].path)
    return paths


def entries_among(store: Store, patterns: Iterable[Pattern]) -> list[str]:
    """The ledger entries that these match, and those in the folder of a file that they name."""
    wider = set()
    for pattern in patterns:
        if pattern.glob:
            wider |= {pattern, Pattern(f"{pattern.glob}.*{ENTRY_SUFFIX}", pattern.root)}
        elif is_results(pattern.root) or store.has(pattern.root):
            wider.add(Pattern(f"*{ENTRY_SUFFIX}", posixpath.dirname(pattern.root)))
        else:
            wider.add(pattern)
    paths = {path for pattern in wider for path in store.select(pattern)}
    return sorted(path for path in paths if is_entry(path))


def is_entry(path: str) -> bool:
    return path.endswith(ENTRY_SUFFIX) and results_path(path) != path


def of_unknown_kind(state: SuiteState, patterns: Sequence[Pattern]) -> list[str]:
    """Other files that a harness could resume from or trip over, such as `run.jsonl.partial`."""
    store, suite, paths = store_of(state.snapshot), state.suite, set[str]()
    for pattern in patterns:
        if pattern.path:
            paths.update(store.select(pattern), store.select(Pattern(f"{pattern.path}.*")))
    inputs = (*suite.pinned, *suite.paths)
    return [
        path
        for path in paths
        if not (is_results(path) or path.endswith(_NEVER_RESULTS) or re.search(_STAYS, path))
        if is_entry(path) or (results_path(path) == path and not any_match(inputs, path))
    ]


def is_results(path: str) -> bool:
    return bool(formats.format_of(path)) or path.lower().endswith(harnesses.EXTENSIONS)


def _of_inspect(paths: Sequence[str], exists: Callable[[str], bool]) -> set[str]:
    """A name alone is not enough, since `logs.json` may well be another harness's results."""
    log_folders = {posixpath.dirname(path) for path in paths if _INSPECT_LOG.search(path)}

    def is_inspects(folder: str) -> bool:
        return folder in log_folders or exists(posixpath.join(folder, ".eval-set-id"))

    def is_side_file(path: str) -> bool:
        folder, name = posixpath.split(path)
        return "/.buffer/" in f"/{path}" or (name in _BESIDE_INSPECT_LOGS and is_inspects(folder))

    return set(filter(is_side_file, paths))


def _of_lm_eval(paths: Sequence[str]) -> set[str]:
    """Its summaries, also of runs whose samples were removed. With no samples, one is refused."""
    dates = {named["date"] for named in map(LM_EVAL_SAMPLES.search, paths) if named}

    def is_summary(path: str) -> bool:
        named = _LM_EVAL_SUMMARY.fullmatch(posixpath.basename(path))
        return named is not None and (named["stem"] == "results" or named["date"] in dates)

    return set(filter(is_summary, paths)) if dates else set()


def _of_deepeval(paths: Sequence[str]) -> set[str]:
    """Its own folder has the latest run twice."""
    split = map(posixpath.split, paths)
    folders = [folder for folder, name in split if name == ".latest_run_full.json"]
    return {posixpath.join(folder, ".latest_test_run.json") for folder in folders}


class ResultsFile:
    """Read whole only on demand, since most of an archive is never needed."""

    def __init__(self, store: Store, path: str, cache: Cache, asked: Asked = NOTHING_ASKED) -> None:
        self._store = store
        self.path = path
        self.cache = cache
        self.asked = asked
        self.may_replay = False  # a regrade's answers and a control's need come from no model
        self.extension = os.path.splitext(path)[1].lower()

    def open(self) -> BinaryIO:
        return self._store.open(self.path)

    def with_data(self, data: bytes) -> "ResultsFile":
        other = ResultsFile(self._store, self.path, self.cache, self.asked)
        other.data, other.may_replay = data, self.may_replay
        return other

    @cached_property
    def data(self) -> bytes:
        data = self._store.read(self.path)
        formats.check_content(data, self.path)
        return data

    @cached_property
    def format(self) -> str:
        # Under gate.format the extension may tell nothing.
        return formats.format_of(self.path) or _layout_of(self.data)

    @cached_property
    def document(self) -> Document:
        large_json.check_fits(self.data, self.path)
        return formats.read_document(self.data, self.path)

    def lines(self) -> Iterator[tuple[int, Any]]:
        return json_file.read_lines(self.data, self.path)

    @cached_property
    def first_row(self) -> dict[str, Any]:
        """Empty unless the first line is a mapping."""
        first = next((row for _, row in self.lines()), None)
        return first if isinstance(first, dict) else {}

    def rows(self, what: str) -> dict[int, dict[str, Any]]:
        """By line. Each must be a mapping."""
        rows = dict(self.lines())
        for line, row in rows.items():
            if not isinstance(row, dict):
                raise CannotCheck(f"{what} must be a mapping", self.path, line)
        return rows

    def beside(self, name: str) -> "ResultsFile | None":
        path = posixpath.join(posixpath.dirname(self.path), name)
        return ResultsFile(self._store, path, self.cache) if self._store.has(path) else None

    def neighbours(self) -> list[str]:
        """The names of the files in its folder."""
        folder = posixpath.dirname(self.path)
        paths = map(posixpath.split, self._store.select(Pattern(folder)))
        return [name for parent, name in paths if parent == folder]


def _layout_of(data: bytes) -> str:
    if re.match(rb"\s*\{.*\}\s*\n\s*\{", data):
        return "jsonl"
    if re.match(rb"\s*[\[{]", data):
        return "json"
    return "csv"
