"""Which files make up a suite's corpus, and the corpus that they make."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from skewguard.base import hashing, progress
from skewguard.base.errors import CannotCheck, place
from skewguard.base.patterns import Pattern, relative
from skewguard.base.wording import count
from skewguard.config import OWN_FOLDER, RUN_MANIFEST_SUFFIX, Config, Suite
from skewguard.formats import EXTENSIONS, format_of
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
        return [] if pattern.root == suite.manifest else matched
    paths = [
        path
        for path in matched
        if path.endswith(_USUAL_ENDINGS) or format_of(path) or pattern.names(path)
    ]
    manifests = [other.manifest for other in config.suites]
    # One search of them all spares a hook a test of each.
    listed = "\0/".join(["", *paths])
    if any(part in listed for part in (*manifests, OWN_FOLDER, RUN_MANIFEST_SUFFIX)):
        paths = [
            path
            for path in paths
            if not (
                path in manifests or OWN_FOLDER in f"/{path}" or path.endswith(RUN_MANIFEST_SUFFIX)
            )
        ]
    results = (pattern for other in config.suites for pattern in other.results)
    for other in (*suite.files, *suite.oracle_files, *results):
        if other.may_reach(pattern.root):
            paths = [path for path in paths if not other.matches(path)]
    return paths


def scenario_paths(snapshot: Snapshot, suite: Suite, config: Config) -> list[str]:
    found = []
    for pattern in suite.paths:
        paths = scenarios_among(snapshot.select(pattern, suite.exclude), pattern, suite, config)
        if not paths:
            raise _matches_nothing("corpus.paths", pattern, snapshot, config)
        found.append(paths)
    return found[0] if len(found) == 1 else sorted(set(chain(*found)))


def pinned_paths(
    snapshot: Snapshot, patterns: Sequence[Pattern], suite: Suite, config: Config
) -> list[str]:
    """The files of `corpus.files` or `oracle.files`."""
    found: set[str] = set()
    for pattern in patterns:
        paths = snapshot.select(pattern)
        if not paths:
            key = "corpus.files" if pattern in suite.files else "oracle.files"
            raise _matches_nothing(key, pattern, snapshot, config)
        found.update(paths)
    # A hash cannot cover the file that stores it.
    return sorted(
        path for path in found if path != suite.manifest and not suite.holds_results(path)
    )


def file_pins(
    snapshot: Snapshot, patterns: Sequence[Pattern], suite: Suite, config: Config, cache: Cache
) -> dict[str, str]:
    paths = pinned_paths(snapshot, patterns, suite, config)
    if snapshot.is_as_committed:
        pins = cache.map(
            ("pins", [p.path for p in patterns]),
            snapshot,
            paths,
            lambda data, _: hashing.file_pin(data),
        )
    else:
        pins = snapshot.pins(paths) if paths else []
    return {relative(path, config.folder): pin for path, pin in zip(paths, pins, strict=True)}


def _matches_nothing(key: str, pattern: Pattern, snapshot: Snapshot, config: Config) -> CannotCheck:
    what = "no scenario file" if key == "corpus.paths" else "no file"
    return CannotCheck(f"{key}: {pattern.text!r} matches {what} in {snapshot.name}", config.path)


def load(snapshot: Snapshot, suite: Suite, config: Config, cache: Cache, algorithm: str) -> Corpus:
    from skewguard.lockstep import scenarios

    shape, keep_canonical = suite.shape, algorithm == hashing.SHA256
    paths = scenario_paths(snapshot, suite, config)

    def parse(data: bytes, path: str) -> scenarios.Parsed:
        return scenarios.parse(data, path, shape, keep_canonical)

    progress.doing(f"reading {count(len(paths), 'corpus file')}")
    recipe = ("corpus", config.folder, suite.name, shape, keep_canonical)
    parsed = cache.map(recipe, snapshot, paths, parse)
    rows = [row for file_rows, _ in parsed for row in file_rows]
    if not rows:
        raise CannotCheck(f"the corpus of {suite.name!r} holds no scenario", paths[0])
    ids, pins, severities, lines, expected, canonical = zip(*rows, strict=True)
    row_paths = [
        path for path, (file_rows, _) in zip(paths, parsed, strict=True) for _ in file_rows
    ]
    pins_by_id = dict(zip(ids, pins, strict=True))
    if len(pins_by_id) < len(ids):
        raise _duplicate_id(snapshot, suite, ids, row_paths)
    if shape.severity and not any(severities):
        problem = f"no scenario has the field {shape.severity!r}"
        raise CannotCheck(f"{problem}; set corpus.severity to their field, or to null", config.path)

    files = file_pins(snapshot, suite.files, suite, config, cache)
    if shape.records:
        rests = zip(paths, parsed, strict=True)
        files |= {relative(path, config.folder): rest for path, (_, rest) in rests if rest}
    return Corpus(
        pins=pins_by_id,
        severities=dict(zip(ids, severities, strict=True)),
        paths=dict(zip(ids, row_paths, strict=True)),
        lines=dict(zip(ids, lines, strict=True)),
        expected=dict(zip(ids, expected, strict=True)) if shape.expected else None,
        files=files,
        hash=hashing.corpus_hash(algorithm, pins_by_id, files, zip(ids, canonical, strict=True)),
    )


def located(
    snapshot: Snapshot, suite: Suite, paths: Sequence[str]
) -> Iterable[tuple[str, str, int]]:
    """The id, path and line of each scenario in these files."""
    from skewguard.lockstep import scenarios

    for path, data in zip(paths, snapshot.read_all(paths), strict=True):
        file = scenarios.ScenarioFile(data, path, suite.shape, locate=True)
        yield from ((scenario_id, path, line) for scenario_id, _, line in file.records())


def _duplicate_id(
    snapshot: Snapshot, suite: Suite, ids: Sequence[str], paths: Sequence[str]
) -> CannotCheck:
    repeated = next(id_ for id_, times in Counter(ids).items() if times > 1)
    homes = sorted({path for id_, path in zip(ids, paths, strict=True) if id_ == repeated})
    first, second, *_ = (
        (path, line) for id_, path, line in located(snapshot, suite, homes) if id_ == repeated
    )
    return CannotCheck(f"duplicate id {repeated!r}; the first is at {place(*first)}", *second)
