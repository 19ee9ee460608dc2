"""A suite's corpus files to the corpus that they make."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from skewguard.base import dotted, hashing, progress
from skewguard.base.errors import CannotCheck, place
from skewguard.base.patterns import relative
from skewguard.base.wording import count, some
from skewguard.config import Config, Suite
from skewguard.lockstep import scenario_folders, scenarios
from skewguard.lockstep.corpus import Corpus
from skewguard.lockstep.corpus_files import file_pins, pins_by_path, scenario_paths
from skewguard.lockstep.scenario_ids import Naming
from skewguard.lockstep.scenarios import ScenarioFile
from skewguard.repo.cache import Cache
from skewguard.repo.snapshot import Snapshot


class RepeatedIds(CannotCheck):
    pass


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
        lines=by_id(line and line + above for line, above in zip(lines, parsed.above, strict=True)),
        expected=by_id(expected) if suite.shape.expected else None,
        files=files,
        hash=hashing.corpus_hash(algorithm, pins_by_id, files, zip(ids, canonical, strict=True)),
    )


class _Parsed(NamedTuple):
    """A corpus's files, put together."""

    rows: list[scenarios.Row]
    homes: list[str]  # the path of each row
    above: list[int]  # what to add to the line of each row
    rest_pins: dict[str, str]  # of what files hold outside their records


def _parse(
    snapshot: Snapshot, suite: Suite, config: Config, cache: Cache, *, keep_canonical: bool
) -> _Parsed:
    paths = scenario_paths(snapshot, suite, config)
    progress.doing(f"reading {count(len(paths), 'corpus file')}")
    files = _parse_each(snapshot, suite, paths, cache, keep_canonical)
    parsed = _Parsed(rows=[], homes=[], above=[], rest_pins={})
    for path, file in zip(paths, files, strict=True):
        for rows, above in scenarios.rows_and_lines(file):
            parsed.rows.extend(rows)
            parsed.homes.extend([path] * len(rows))
            parsed.above.extend([above] * len(rows))
        if rest_pin := file[1]:
            parsed.rest_pins[relative(path, config.folder)] = rest_pin
    if not parsed.rows:
        raise CannotCheck(f"the corpus of {suite.name!r} holds no scenario", paths[0])
    return _without_repeats(parsed) if suite.shape.id_is_its_text else parsed


def _parse_each(
    snapshot: Snapshot, suite: Suite, paths: Sequence[str], cache: Cache, keep_canonical: bool
) -> list[scenarios.Parsed]:
    shape = suite.shape
    if shape.per_folder:
        folders = _folders(snapshot, suite, paths, cache)
        return [
            (scenarios.hashed([one], path, shape, keep_canonical), None, None)
            for path, one in folders
        ]
    recipe = ("corpus", suite.name, shape, keep_canonical)
    take_earlier = partial(cache.take_earlier, recipe)

    def parse(data: bytes, path: str) -> scenarios.Parsed:
        data = snapshot.behind_pointer(path, data)
        return scenarios.parse(data, path, shape, keep_canonical, take_earlier)

    return cache.map(recipe, snapshot, paths, parse)


def _without_repeats(parsed: _Parsed) -> _Parsed:
    """The first of each set of records with the same id and pin."""
    first: dict[tuple[str, str], int] = {}
    for position, (id_, pin, *_) in enumerate(parsed.rows):
        first.setdefault((id_, pin), position)
    return parsed._replace(
        rows=[parsed.rows[position] for position in first.values()],
        homes=[parsed.homes[position] for position in first.values()],
        above=[parsed.above[position] for position in first.values()],
    )


def _folders(
    snapshot: Snapshot, suite: Suite, markers: Sequence[str], cache: Cache
) -> Iterator[tuple[str, scenarios.Record]]:
    def parse(data: bytes, path: str) -> dict[str, Any]:
        return ScenarioFile(snapshot.behind_pointer(path, data), path, suite.shape).only_record()

    group = ("folders", suite.name, suite.shape)
    beside = scenario_folders.beside(snapshot, suite, markers)
    pins = pins_by_path(snapshot, sorted(set(chain(*beside.values()))), cache, group)
    for marker, fields in zip(markers, cache.map(group, snapshot, markers, parse), strict=True):
        record = scenario_folders.with_files(fields, marker, beside[marker], pins)
        yield marker, (Naming(suite.shape, marker).id_at(record, 1), record, 1)


def _each(
    snapshot: Snapshot, suite: Suite, paths: Sequence[str], *, locate: bool
) -> Iterator[tuple[str, scenarios.Record]]:
    if suite.shape.per_folder:
        yield from _folders(snapshot, suite, paths, Cache(None))
        return
    for path, data in snapshot.contents(paths):
        for record in ScenarioFile(data, path, suite.shape, locate=locate).records():
            yield path, record


def located(
    snapshot: Snapshot, suite: Suite, paths: Sequence[str]
) -> Iterable[tuple[str, str, int | None]]:
    """The id, path and line of each scenario in these files."""
    for path, (scenario_id, _, line) in _each(snapshot, suite, paths, locate=True):
        yield scenario_id, path, line


def _duplicate_id(
    snapshot: Snapshot, suite: Suite, ids: Sequence[str], homes: Sequence[str]
) -> CannotCheck:
    repeated, *others = (id_ for id_, times in Counter(ids).items() if times > 1)
    paths = sorted({path for id_, path in zip(ids, homes, strict=True) if id_ == repeated})
    first, second, *_ = (
        (path, line) for id_, path, line in located(snapshot, suite, paths) if id_ == repeated
    )
    problem = f"duplicate id {repeated!r}; the first is at {place(*first)}"
    if others:
        problem += f"; also repeated: {some(others)}"
    return RepeatedIds(problem, *second)


def records(
    snapshot: Snapshot, suite: Suite, paths: Sequence[str]
) -> Iterable[tuple[str, dict[str, Any]]]:
    """The id and the fields of each scenario in these files, as they are hashed."""
    for _, (scenario_id, record, _) in _each(snapshot, suite, paths, locate=False):
        yield scenario_id, dotted.without(record, suite.shape.ignore)
