"""Which files make up a suite's corpus, and the corpus that they make."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import filterfalse
from typing import Any, NamedTuple

from skewguard.base import hashing, progress
from skewguard.base.errors import CannotCheck, place
from skewguard.base.patterns import Pattern, relative
from skewguard.base.wording import count
from skewguard.config import OWN_FOLDER, RUN_MANIFEST_SUFFIX, Config, Suite
from skewguard.formats import EXTENSIONS, format_of
from skewguard.lockstep import scenarios
from skewguard.lockstep.corpus import Corpus
from skewguard.repo.cache import Cache
from skewguard.repo.snapshot import Snapshot

_USUAL_ENDINGS = tuple(EXTENSIONS)  # a hook asks about every file, and this is quicker


def scenarios_among(
    matched: list[str], pattern: Pattern, suite: Suite, config: Config
) -> list[str]:
    """Of the files that one of `corpus.paths` matches, those that hold scenarios."""
    if matched == [pattern.root]:
        # Named outright, so it counts even if the harness writes its results back into it.
        return [path for path in matched if path != suite.manifest]
    paths = _without_own_files(_readable(matched, pattern), config)
    results = (pattern for other in config.suites for pattern in other.results)
    for other in (*suite.files, *suite.oracle_files, *results):
        if other.may_reach(pattern.root):
            paths = list(filterfalse(other.matches, paths))
    return paths


def _readable(paths: list[str], pattern: Pattern) -> list[str]:
    """A folder stands for the known extensions, and a glob for all that it names."""
    return [
        path
        for path in paths
        if path.endswith(_USUAL_ENDINGS) or format_of(path) or pattern.names(path)
    ]


def _without_own_files(paths: list[str], config: Config) -> list[str]:
    """Less the manifests, the run manifests and `.skewguard/`."""
    manifests = {suite.manifest for suite in config.suites}
    return [
        path
        for path in paths
        if not (path in manifests or path.endswith(RUN_MANIFEST_SUFFIX) or OWN_FOLDER in f"/{path}")
    ]


def scenario_paths(snapshot: Snapshot, suite: Suite, config: Config) -> list[str]:
    found = []
    for pattern in suite.paths:
        paths = scenarios_among(snapshot.select(pattern, suite.exclude), pattern, suite, config)
        if not paths:
            problem = f"{pattern.text!r} matches no scenario file in {snapshot.name}"
            raise CannotCheck(f"corpus.paths: {problem}", config.path)
        found += paths
    return sorted(dict.fromkeys(found))  # not a set, which would lose the order that they have


def pinned_paths(
    snapshot: Snapshot, patterns: Sequence[Pattern], suite: Suite, config: Config
) -> list[str]:
    """The files of `corpus.files` or `oracle.files`."""
    found: set[str] = set()
    for pattern in patterns:
        paths = snapshot.select(pattern)
        if not paths:
            key = "corpus.files" if pattern in suite.files else "oracle.files"
            problem = f"{pattern.text!r} matches no file in {snapshot.name}"
            raise CannotCheck(f"{key}: {problem}", config.path)
        found.update(paths)
    # A hash cannot cover the file that stores it.
    return sorted(
        path for path in found if path != suite.manifest and not suite.holds_results(path)
    )


def file_pins(
    snapshot: Snapshot, patterns: Sequence[Pattern], suite: Suite, config: Config, cache: Cache
) -> dict[str, str]:
    paths = pinned_paths(snapshot, patterns, suite, config)
    if not paths:
        return {}
    if snapshot.is_as_committed:
        recipe = ("pins", [pattern.path for pattern in patterns])
        pins = cache.map(recipe, snapshot, paths, lambda data, _: hashing.file_pin(data))
    else:
        pins = snapshot.pins(paths)
    return {relative(path, config.folder): pin for path, pin in zip(paths, pins, strict=True)}


class _Parsed(NamedTuple):
    """A corpus's files, put together."""

    rows: list[scenarios.Row]
    homes: list[str]  # the path of each row
    rest_pins: dict[str, str]  # of what files hold outside their records


def load(snapshot: Snapshot, suite: Suite, config: Config, cache: Cache, algorithm: str) -> Corpus:
    parsed = _parse(snapshot, suite, config, cache, keep_canonical=algorithm == hashing.SHA256)
    ids, pins, severities, lines, expected, canonical = zip(*parsed.rows, strict=True)

    def by_id(column: Iterable[Any]) -> dict[str, Any]:
        return dict(zip(ids, column, strict=True))

    pins_by_id = by_id(pins)
    if len(pins_by_id) < len(ids):
        raise _duplicate_id(snapshot, suite, ids, parsed.homes)
    if suite.shape.severity and not any(severities):
        problem = f"no scenario has the field {suite.shape.severity!r}"
        raise CannotCheck(f"{problem}; set corpus.severity to their field, or to null", config.path)
    files = file_pins(snapshot, suite.files, suite, config, cache) | parsed.rest_pins
    return Corpus(
        pins=pins_by_id,
        severities=by_id(severities),
        paths=by_id(parsed.homes),
        lines=by_id(lines),
        expected=by_id(expected) if suite.shape.expected else None,
        files=files,
        hash=hashing.corpus_hash(algorithm, pins_by_id, files, zip(ids, canonical, strict=True)),
    )


def _parse(
    snapshot: Snapshot, suite: Suite, config: Config, cache: Cache, *, keep_canonical: bool
) -> _Parsed:
    paths = scenario_paths(snapshot, suite, config)

    def parse(data: bytes, path: str) -> scenarios.Parsed:
        return scenarios.parse(data, path, suite.shape, keep_canonical)

    progress.doing(f"reading {count(len(paths), 'corpus file')}")
    recipe = ("corpus", config.folder, suite.name, suite.shape, keep_canonical)
    files = cache.map(recipe, snapshot, paths, parse)
    parsed = _Parsed(rows=[], homes=[], rest_pins={})
    for path, (rows, rest_pin) in zip(paths, files, strict=True):
        parsed.rows.extend(rows)
        parsed.homes.extend([path] * len(rows))
        if rest_pin:
            parsed.rest_pins[relative(path, config.folder)] = rest_pin
    if not parsed.rows:
        raise CannotCheck(f"the corpus of {suite.name!r} holds no scenario", paths[0])
    return parsed


def located(
    snapshot: Snapshot, suite: Suite, paths: Sequence[str]
) -> Iterable[tuple[str, str, int | None]]:
    """The id, path and line of each scenario in these files."""
    for path, data in zip(paths, snapshot.read_all(paths), strict=True):
        file = scenarios.ScenarioFile(data, path, suite.shape, locate=True)
        for scenario_id, _, line in file.records():
            yield scenario_id, path, line


def _duplicate_id(
    snapshot: Snapshot, suite: Suite, ids: Sequence[str], homes: Sequence[str]
) -> CannotCheck:
    repeated = next(id_ for id_, times in Counter(ids).items() if times > 1)
    paths = sorted({path for id_, path in zip(ids, homes, strict=True) if id_ == repeated})
    first, second, *_ = (
        (path, line) for id_, path, line in located(snapshot, suite, paths) if id_ == repeated
    )
    return CannotCheck(f"duplicate id {repeated!r}; the first is at {place(*first)}", *second)
