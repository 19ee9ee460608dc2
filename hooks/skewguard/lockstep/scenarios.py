"""One corpus file to its scenarios."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Any

from skewguard import formats
from skewguard.base import dotted, hashing, parallel
from skewguard.base.errors import CannotCheck, suggestion
from skewguard.base.wording import brief
from skewguard.config import Shape
from skewguard.formats import Document, Trail, json_file

Record = tuple[str, dict[str, Any], int]  # id, scenario, line
Row = tuple[str, str, str | None, int, Any, bytes | None]
"""A scenario's id, pin, severity, line, expectation and, where asked for, canonical bytes."""
Parsed = tuple[list[Row], str | None]  # and the pin of what the file holds outside its records

_BLOCK_BYTES = 1 << 20
_BATCH = 100_000


def parse(data: bytes, path: str, shape: Shape, keep_canonical: bool) -> Parsed:
    file = ScenarioFile(data, path, shape)

    def rows_of(records: Iterable[Record]) -> list[Row]:
        return _rows(records, path, shape, keep_canonical)

    if file.format != "jsonl":
        if len(data) < _BLOCK_BYTES:
            return rows_of(file.records()), file.rest_pin()
        records, rows = file.records(), []
        while batch := list(islice(records, _BATCH)):
            rows += parallel.map_shares(rows_of, batch, least=2000)
        return rows, file.rest_pin()

    def rows_in(blocks: Sequence[tuple[int, int]]) -> list[Row]:
        return rows_of(file.lines(blocks[0][0], blocks[-1][1]))

    ends = (data.find(b"\n", at) + 1 for at in range(_BLOCK_BYTES, len(data), _BLOCK_BYTES))
    blocks = list(pairwise([0, *filter(None, ends), len(data)]))
    return parallel.map_shares(rows_in, blocks, least=1), None


def _rows(records: Iterable[Record], path: str, shape: Shape, keep_canonical: bool) -> list[Row]:
    rows: list[Row] = []
    labels: dict[str, str] = {}  # one object a label, which marshal then writes once
    for scenario_id, record, line in records:
        severity = dotted.get(record, shape.severity) if shape.severity else None
        if severity is not None:
            if isinstance(severity, dict | list):
                raise CannotCheck(f"{shape.severity!r} must be one label", path, line)
            severity = str(severity).strip()
            severity = labels.setdefault(severity, severity) or None
        expected = dotted.get(record, shape.expected) if shape.expected else None
        canonical = _canon(dotted.without(record, shape.ignore) if shape.ignore else record, path)
        kept = canonical if keep_canonical else None
        rows.append((scenario_id, hashing.pin(canonical), severity, line, expected, kept))
    return rows


def _canon(value: Any, path: str) -> bytes:
    try:
        return hashing.canon(value)
    except ValueError:
        raise CannotCheck("holds a number with too many digits", path) from None


def format_for(path: str, configured: str | None) -> str:
    by_extension = formats.format_of(path)
    if (by_extension, configured) == ("json", "jsonl"):
        return "jsonl"
    if found := by_extension or configured:
        return found
    raise CannotCheck(
        "its extension does not tell its format; set corpus.format, or add it to corpus.exclude",
        path,
    )


def documents(data: bytes, path: str, format: str) -> Sequence[Document]:
    if format == "json":
        return [json_file.read(data, path)]
    from skewguard.formats import yaml_file

    return yaml_file.read(data, path)


class ScenarioFile:
    def __init__(self, data: bytes, path: str, shape: Shape, *, locate: bool = False) -> None:
        """Lines in a JSON file take a second pass, so they are 0 without `locate`."""
        self.format = format_for(path, shape.format)
        self._data = data
        self._path = path
        self._shape = shape
        self._locate = locate or self.format != "json"
        self._rest: list[dict[str, Any]] = []

    def records(self) -> Iterator[Record]:
        if self.format == "jsonl":
            return self.lines(0, len(self._data))
        return self._table() if self.format in ("csv", "tsv") else self._documents()

    def rest_pin(self) -> str | None:
        """Known once `records` has run out."""
        if not self._rest:
            return None
        rest = self._rest[0] if len(self._rest) == 1 else self._rest
        return hashing.sha256([_canon(rest, self._path)])

    def lines(self, start: int, end: int) -> Iterator[Record]:
        return self._flat(json_file.read_lines(self._data, self._path, start, end))

    def _table(self) -> Iterator[Record]:
        from skewguard.formats import table_file

        columns = set(self._shape.id)
        wanted = f"the id column {' and '.join(map(repr, self._shape.id))}"
        return self._flat(table_file.read(self._data, self._path, columns.issubset, wanted))

    def _flat(self, rows: Iterator[tuple[int, Any]]) -> Iterator[Record]:
        for line, record in rows:
            try:
                yield self._id(record), record, line
            except _NoId as error:
                raise CannotCheck(str(error), self._path, line) from None

    def _documents(self) -> Iterator[Record]:
        found = documents(self._data, self._path, self.format)
        for number, document in enumerate(found, 1):
            trail, value = self._records_in(document)
            if isinstance(value, list):
                for position, record in enumerate(value):
                    yield self._record(document, (*trail, position), record)
            elif len(found) > 1 and not trail:
                yield self._record(document, trail, value, f"YAML document {number}: ")
            elif self._is_mapping_by_id(value):
                for key, record in value.items():
                    yield self._keyed_record(document, (*trail, key), record)
            else:
                yield self._record(document, trail, value)

    def _records_in(self, document: Document) -> tuple[Trail, Any]:
        records, value = self._shape.records, document.value
        if not records or isinstance(value, list):
            return (), value
        keys = dotted.find(value, records)
        if not keys:
            hint = suggestion(records, value) if isinstance(value, dict) else ""
            raise CannotCheck(
                f"has no {records!r} to hold scenarios{hint}", self._path, document.line()
            )
        if rest := dotted.without(value, (records, *self._shape.ignore)):
            self._rest.append(rest)
        return keys, dotted.follow(value, keys)

    def _is_mapping_by_id(self, value: Any) -> bool:
        return (
            isinstance(value, dict)
            and not self._holds_id(value)
            and all(isinstance(record, dict) for record in value.values())
        )

    def _holds_id(self, record: dict[str, Any]) -> bool:
        return any(dotted.find(record, field) for field in self._shape.id)

    def _record(self, document: Document, trail: Trail, record: Any, where: str = "") -> Record:
        for field in self._shape.id:
            keys = dotted.find(record, field)
            if keys and isinstance(dotted.follow(record, keys), int | float):
                holder = dotted.follow(document.value, (*trail, *keys[:-1]))
                record = dotted.replaced(record, keys, document.as_typed(holder, keys[-1]))
        try:
            return self._id(record), record, self._line(document, trail)
        except _NoId as error:
            raise CannotCheck(f"{where}{error}", self._path, document.line(trail)) from None

    def _keyed_record(self, document: Document, trail: Trail, record: dict[str, Any]) -> Record:
        key = str(trail[-1])
        scenario_id = hashing.hashed_id(key) if self._shape.id_hash else key
        if not self._holds_id(record):
            return scenario_id, record, self._line(document, trail)
        found = self._record(document, trail, record)
        if found[0] != scenario_id:
            problem = f"the scenario under the key {brief(key)!r} has another id, {found[0]!r}"
            raise CannotCheck(problem, self._path, document.line(trail))
        return found

    def _line(self, document: Document, trail: Trail) -> int:
        return (document.line(trail) or 0) if self._locate else 0

    def _id(self, record: Any) -> str:
        if not isinstance(record, dict):
            raise _NoId("a scenario must be a mapping of fields")
        fields = self._shape.id
        text = record.get(fields[0])
        if len(fields) > 1 or not isinstance(text, str) or not text.strip():
            text = "/".join([_id_part(record, field) for field in fields])
        return hashing.hashed_id(text) if self._shape.id_hash else text


class _NoId(Exception):
    pass


def id_text(value: Any) -> str | None:
    """An id as text. A float or a boolean is none: JSON's 1.10 would come back as 1.1."""
    if type(value) is int or (isinstance(value, str) and value.strip()):
        return str(value)
    return None


def _id_part(record: dict[str, Any], field: str) -> str:
    if text := id_text(dotted.get(record, field)):
        return text
    if dotted.find(record, field):
        raise _NoId(f"the id field {field!r} must hold text or a whole number")
    raise _NoId(f"this scenario has no id field {field!r}{suggestion(field, record)}")
