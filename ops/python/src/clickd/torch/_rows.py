"""The shapes of rows that a model encodes, each as columns that are found by name."""

import gzip
import io
import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np

from clickd._tables import Cells, mapping_of
from clickd.torch._cells import as_cells, in_column

GZIP_MARK, ZSTD_MARK = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"


def _folded(name: str) -> bytes:
    """As in the program, only ASCII's letters have two cases."""
    return name.encode(errors="surrogateescape").lower()


class Columns:
    """A dict of columns, a DataFrame, a record array or an Arrow table."""

    final: Any = False  # by row, or for all: its weight already corrects for sampling
    until: datetime | None = None  # where the export that they are from ends
    earliest: datetime | None = None  # when the daemon received the first of them
    places: Mapping[str, int] = {}  # by a journal's id: its examples before the first of them

    def __init__(self, table: Any, names: Iterable[Any], wanted: Collection[str]) -> None:
        self._table, self._names = table, dict.fromkeys(names)
        self._spellings: dict[bytes, list[str]] = {}
        for name in self._names:
            if isinstance(name, str) and name not in wanted:
                self._spellings.setdefault(_folded(name), []).append(name)

    def find(self, name: str) -> Cells | None:
        """A name may come in any case, and an exact match wins."""
        others = self._spellings.get(_folded(name), [])
        if name not in self._names and not others:
            return None
        with in_column(name):
            return self._read(name, others)

    def outcome(self, key: str, name: str | None) -> Cells | None:
        """The column of the label, the weight or the count; `key` says which."""
        return self.find(name) if name else None

    def _read(self, name: str, others: list[str]) -> Cells:
        if name not in self._names and len(others) > 1:
            raise ValueError(f"{others[0]} and {others[1]} could both be it; rename one of them")
        return as_cells(self._table[name if name in self._names else others[0]])


def _is_event(row: Mapping[str, Any]) -> bool:
    return isinstance(row.get("features"), Mapping)


class Records(Columns):
    """Dicts that are flat, or are events with `features`, as the lines of an export are."""

    def __init__(self, records: Sequence[Mapping[str, Any]], wanted: Collection[str]) -> None:
        # A feature of that name has weighted ids.
        self._events = [
            row if _is_event(row) and "features" not in wanted else {} for row in records
        ]
        rows = [e.get("features", row) for e, row in zip(self._events, records, strict=True)]
        super().__init__(rows, (name for row in rows for name in row), wanted)
        self.final = np.array([e.get("weight_is_final") is True for e in self._events], bool)
        self.until = max(self._exported_times("until"), default=None)
        self.earliest = min(self._exported_times("time"), default=None)
        places = (e["journal_place"].split(":") for e in self._events if e.get("journal_place"))
        self.places = dict(sorted(((id_, int(place)) for id_, place in places), reverse=True))

    def _exported_times(self, key: str) -> list[datetime]:
        texts = {e[key] for e in self._events if e.get("weight_is_final") and e.get(key)}
        return list(map(datetime.fromisoformat, texts))

    def outcome(self, key: str, name: str | None) -> Cells | None:
        """An event's own label and weight count, whatever the settings call those columns.

        An event is one example unless it has a count, and an exported one always is.
        """
        named = super().outcome(key, name)
        if key == "count" and name and any(self._events):
            counts = [None] * len(self._events) if named is None else named
            rows = zip(self._events, self.final, counts, strict=True)
            return [1 if final or (event and n is None) else n for event, final, n in rows]
        if not any(key in event for event in self._events):
            return named
        others = [None] * len(self._events) if named is None else named
        return [event.get(key, other) for event, other in zip(self._events, others, strict=True)]

    def _read(self, name: str, others: list[str]) -> Cells:
        """Each row may have its own spelling. One that stands beside the name is another column."""
        spellings = [
            other for other in others if not any(other in r and name in r for r in self._table)
        ]
        cells = [row.get(name) for row in self._table]
        for number, row in enumerate(self._table if spellings else ()):
            found = [spelling for spelling in spellings if spelling in row]
            if len(found) > 1:
                raise ValueError(f"row {number}: {found[0]} and {found[1]} could both be it")
            cells[number] = row[found[0]] if found else cells[number]
        return cells


def _decompressed(file: io.BufferedReader) -> Any:
    if file.peek().startswith(GZIP_MARK):
        return gzip.open(file)
    if not file.peek().startswith(ZSTD_MARK):
        return file
    import zstandard

    # Its own file reader would take a file that is cut short for a whole one.
    rest, frames = file.read(), []
    while rest:
        reader = zstandard.ZstdDecompressor().decompressobj()
        frames.append(reader.decompress(rest))
        if not reader.eof:
            raise EOFError(f"{file.name} is cut short")
        rest = reader.unused_data
    return io.BytesIO(b"".join(frames))


def _lines_of(path: str | os.PathLike[str]) -> Iterator[Mapping[str, Any]]:
    with open(path, "rb") as file:
        for number, line in enumerate(_decompressed(file), 1):
            if not line.strip():
                continue
            try:
                row = json.loads(line, object_pairs_hook=mapping_of)
            except ValueError as error:
                raise ValueError(f"{path}:{number}: expected JSON Lines: {error}") from None
            if not isinstance(row, Mapping):
                raise ValueError(f"{path}:{number}: expected a JSON object")
            yield row


def read_rows(rows: Any, wanted: Collection[str]) -> Columns:
    """`wanted` has the names of all the columns that the model knows."""
    if isinstance(rows, str | os.PathLike):
        path, rows = rows, list(_lines_of(rows))
        if not rows:
            raise ValueError(f"{path} has no examples")
    if isinstance(rows, list | tuple) and all(isinstance(row, Mapping) for row in rows):
        return Records(rows, wanted)
    if isinstance(rows, np.ndarray) and rows.dtype.names:
        return Columns(rows, rows.dtype.names, wanted)
    if isinstance(rows, Mapping):
        return Columns(rows, rows.keys(), wanted)
    if hasattr(rows, "columns"):
        names = rows.schema.names if hasattr(type(rows), "column_names") else rows.columns
        return Columns(rows, names, wanted)
    raise TypeError(
        f"expected named columns, a list of dicts or an export's path, not a {type(rows).__name__}"
    )
