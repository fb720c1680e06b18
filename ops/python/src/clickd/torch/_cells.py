"""A column's cells, and their values as numbers, by the rules of docs/values.md."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from clickd._tables import Cells, cells_of, holds_values, items_of, values_in
from clickd._values import number_of, text_of
from clickd.checkpoint._optimizers import Array

T = TypeVar("T")


@contextmanager
def in_column(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"column {name}: {error}") from None


def as_cells(values: Any) -> Cells:
    """Never by way of floats, which would round the ids of a column that has gaps."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise ValueError("expected a value for each row")
    if hasattr(values, "to_arrow"):  # a Series of Polars
        values = values.to_arrow()
    elif not holds_values(type(values)) and not hasattr(values, "__array__"):
        values = list(values)
    return cells_of(values, "its values")


def each_row(read: Callable[..., T], *columns: Cells) -> list[T]:
    results: list[T] = []
    try:
        results.extend(map(read, *map(items_of, columns)))
    except (OverflowError, TypeError, ValueError) as error:
        raise ValueError(f"row {len(results)}: {error}") from None
    return results


def refuse_rows(wrong: Array, values: Array, complaint: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        raise ValueError(f"row {row}: {values[row]:g} {complaint}")


def is_plain(cells: Cells, kinds: str) -> bool:
    """Whether each row has one value of these NumPy kinds."""
    is_flat = isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype.kind in kinds
    return is_flat and not np.ma.is_masked(cells)


def check_one_value(count: int) -> None:
    if count > 1:
        raise ValueError(f"has {count} values; only the types ids and sequence take several")


def _only_value(cell: Any) -> Any:
    if isinstance(cell, Mapping):
        raise ValueError("only the types id and ids take weights")
    values = values_in(cell, "a list")
    check_one_value(len(values))
    return values[0] if values else None


def _number_or_nan(value: Any) -> float:
    try:
        return number_of(value)
    except ValueError:
        return math.nan


def numbers_of(cells: Cells, missing: Sequence[str] = ()) -> Array:
    """NaN where one is missing. `missing` has more words and numbers that stand for that."""
    words = {text_of(word) for word in missing}

    def read(cell: Any) -> float:
        if type(cell) in (float, int):
            return float(cell)
        value = cell if isinstance(cell, str) else _only_value(cell)
        is_listed = isinstance(value, str | bytes) and text_of(value).strip(b" \t") in words
        return math.nan if is_listed else number_of(value)

    exact = np.asarray(cells if is_plain(cells, "biuf") else each_row(read, cells), float)
    with np.errstate(over="ignore"):
        numbers = exact.astype(np.float32)
        listed = np.array([_number_or_nan(word) for word in missing], np.float32)
    refuse_rows(np.isinf(numbers), exact, "is not finite as a 32-bit float")
    return np.where(np.isin(numbers, listed), np.float32("nan"), numbers)
