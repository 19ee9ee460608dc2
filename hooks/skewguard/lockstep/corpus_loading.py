"""A suite's corpus files to the corpus that they make."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from skewguard.base import dotted, hashing, progress
from skewguard.base.errors import CannotCheck, place
from skewguard.base.patterns import relative
from skewguard.base.wording import count
from skewguard.config import Config, Suite
from skewguard.lockstep import scenarios
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.corpus_files import file_pins, scenario_paths
from skewguard.repo.cache import Cache
from skewguard.repo.snapshot import Snapshot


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


def records(
    snapshot: Snapshot, suite: Suite, paths: Sequence[str]
) -> Iterable[tuple[str, dict[str, Any]]]:
    """The id and the fields of each scenario in these files, as they are hashed."""
    for path, data in zip(paths, snapshot.read_all(paths), strict=True):
        for scenario_id, record, _ in scenarios.ScenarioFile(data, path, suite.shape).records():
            yield scenario_id, dotted.without(record, suite.shape.ignore)
