"""A column's values as ids and their weights, by the rules of docs/values.md."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from clickd._tables import Cells, values_in
from clickd._values import (
    BOOLEANS,
    DOUBLE_LIMIT,
    MISSING_WORDS,
    as_single,
    is_null,
    number_of,
    text_of,
)
from clickd.checkpoint._layout import Feature
from clickd.checkpoint._optimizers import Array
from clickd.checkpoint._settings import FIRST_VALUE_RULES
from clickd.ids import encode_id
from clickd.torch._cells import check_one_value, each_row, is_plain
from clickd.torch._list_text import NO_SEPARATOR, split_by_first_rules, split_list

SMALLEST_WEIGHT, LARGEST_WEIGHT = as_single(1e-30), 1e9

# Holds the place of a missing value in histories that are scored together: the hash of no text.
GAP_ID = 0x2D06800538D394C2

Weighted = tuple[Any, float]
Places = list[tuple[int | None, float]]  # a row's ids and their weights; None for a missing value


class Ragged(NamedTuple):
    """One feature's ids, row after row."""

    ids: Array
    lengths: Array
    weights: Array | None = None  # None if all are 1


def _weight(value: Any) -> float:
    try:
        number = number_of(value)
    except ValueError as error:
        raise ValueError(f"an id's weight: {error}") from None
    return 1.0 if math.isnan(number) else as_single(number)


def _is_blank(value: Any) -> bool:
    try:
        return math.isnan(number_of(value))
    except ValueError:
        return False


class IdReader:
    """Reads the cells of one feature of the type id, ids or sequence."""

    def __init__(self, feature: Feature, value_rules: int) -> None:
        self._feature = feature
        self._has_first_rules = value_rules == FIRST_VALUE_RULES
        self._verbatim = feature.verbatim or self._has_first_rules
        self._is_list = feature.type != "id"
        self._separator = text_of(feature.separator) if self._is_list else NO_SEPARATOR
        booleans = {} if self._verbatim else BOOLEANS
        self._merged = {encode_id(word): id_ for word, id_ in booleans.items()}
        usual = () if self._has_first_rules else MISSING_WORDS
        words = usual if feature.missing is None else feature.missing
        self._missing = {self.id_of(word) for word in words} | {None}
        self._known_id = lru_cache(maxsize=1 << 16, typed=True)(self.id_of)
        self._known_places = lru_cache(maxsize=1 << 16, typed=True)(self._read_places)

    def id_of(self, value: Any) -> int | None:
        """Of one value, even if the feature's `missing` names it."""
        if self._has_first_rules and isinstance(value, float | np.floating):
            is_taken = float(value).is_integer() and abs(float(value)) <= DOUBLE_LIMIT
            value = int(value) if is_taken else value
        id_ = encode_id(value, verbatim=self._verbatim)
        return self._merged.get(id_, id_)

    def read(self, cells: Cells, weights: Cells | None = None) -> Ragged:
        """`weights` is the column that the feature's `weights` names."""
        if weights is None and is_plain(cells, "iu"):
            return self._read_integers(np.asarray(cells).astype(np.uint64))
        return self.ragged(each_row(self.places, *[cells] if weights is None else [cells, weights]))

    def ragged(self, places: list[Places]) -> Ragged:
        """Without the missing values, and for a sequence without the older ones."""
        newest = -self._feature.max_length if self._feature.type == "sequence" else None
        rows = [[pair for pair in row if pair[0] is not None][newest:] for row in places]
        weights = np.fromiter((weight for row in rows for _, weight in row), np.float32)
        return Ragged(
            np.fromiter((id_ for row in rows for id_, _ in row), np.uint64),
            np.fromiter(map(len, rows), np.int64),
            weights if (weights != 1).any() else None,
        )

    def _read_integers(self, ids: Array) -> Ragged:
        for hashed, id_ in self._merged.items():
            ids[ids == np.uint64(hashed or 0)] = id_
        kept = ~np.isin(ids, np.fromiter(self._missing - {None}, np.uint64))
        return Ragged(ids[kept], kept.astype(np.int64))

    def places(self, cell: Any, weights: Any = None) -> Places:
        """The usual cells go through a cache, item by item, since items recur and lists do not."""
        if weights is None and self._is_list and not self._has_first_rules:
            if type(cell) is str and "[" not in cell and "{" not in cell:
                cell = cell.split(self._feature.separator)
            if type(cell) is list and {str, int}.issuperset(map(type, cell)):
                return [place for item in cell for place in self._known_places(item)]
        elif weights is None and type(cell) in (str, int):
            return [*self._known_places(cell)]
        return self._read_places(cell, weights)

    def _read_places(self, cell: Any, weights: Any = None) -> Places:
        values = self._split(cell)
        if values and weights is not None:
            values = self._weighed(values, weights)
        if not self._is_list:
            check_one_value(len(values))
        if self._feature.type == "sequence" and any(w != 1 and v != b"" for v, w in values):
            raise ValueError("only the types id and ids take weights")
        return [(self._present_id(value, weight), weight) for value, weight in values]

    def _present_id(self, value: Any, weight: float) -> int | None:
        id_ = self._known_id(value) if type(value) in (str, bytes, int) else self.id_of(value)
        if id_ in self._missing or abs(weight) < SMALLEST_WEIGHT:
            return None
        if abs(weight) > LARGEST_WEIGHT:
            raise ValueError(f"an id's weight is {weight:g}; its size may be up to 1e+09")
        return id_

    def _split(self, cell: Any) -> list[Weighted]:
        """The cell's values, the missing ones too, with the weights that it gives them."""
        if self._is_list and self._has_first_rules and isinstance(cell, str | bytes):
            return [(text, 1.0) for text in split_by_first_rules(text_of(cell), self._separator)]
        if isinstance(cell, Mapping):
            given = [(value, _weight(weight)) for value, weight in cell.items()]
        else:
            is_one = type(cell) in (str, int) or is_null(cell)
            given = [(value, 1.0) for value in ([cell] if is_one else values_in(cell, "a list"))]
        if not self._is_list:
            return given or [(None, 1.0)]
        if self._has_first_rules:
            return given
        return [piece for value, weight in given for piece in self._pieces(value, weight)]

    def _pieces(self, value: Any, weight: float) -> list[Weighted]:
        if not isinstance(value, str | bytes):
            return [(value, weight)]
        pieces = split_list(text_of(value), self._separator)
        return [(text, as_single(weight * _weight(own)) if own else weight) for text, own in pieces]

    def _weights_in(self, cell: Any) -> list[Any]:
        given = values_in(cell, "a list")
        if len(given) == 1 and _is_blank(given[0]):
            return []
        return [weight for item in given for weight, _ in self._pieces(item, 1.0)]

    def _weighed(self, values: list[Weighted], cell: Any) -> list[Weighted]:
        """A row may have no weights at all. Else each id needs one, but for gaps at the end."""
        weights = self._weights_in(cell)
        unweighed, unused = values[len(weights) :], weights[len(values) :]
        lacks_some = weights and not all(_is_blank(value) for value, _ in unweighed)
        if lacks_some or any(abs(number_of(weight)) > 0 for weight in unused):
            raise ValueError(
                f"has {len(values)} ids, but {self._feature.weights} has {len(weights)} weights"
            )
        pairs = zip(values, weights, strict=False)
        return [(value, as_single(own * _weight(w))) for (value, own), w in pairs] + unweighed


def keep_places(histories: Sequence[Places]) -> None:
    """Of one row. They line up at the newest, and a gap stays where another of them has an id."""
    ages = {at - len(h) for h in histories for at, (id_, _) in enumerate(h) if id_ is not None}
    for history in histories:
        for at in ages:
            if -at <= len(history) and history[at][0] is None:
                history[at] = (GAP_ID, 1.0)
