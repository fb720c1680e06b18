"""A column's values as numbers or as ids, by the rules of docs/data.md."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from clickd._values import is_null
from clickd.checkpoint._layout import Feature
from clickd.checkpoint._optimizers import Array
from clickd.ids import encode_id

Column = Array | list[Any]
T = TypeVar("T")

# Quoted text; an integer that only spaces part from the next; or all up to a comma.
_PRINTED_VALUE = re.compile(
    r"""(['"])((?:\\.|(?!\1).)*)\1?|([-0-9]+)(?=[ \r\n]+[-0-9])|([^,\s][^,]*)""", re.DOTALL
)


def as_column(values: Any) -> Column:
    """Never by way of floats, which would round the ids of a column that has gaps."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise ValueError("expected a value for each row")
    if isinstance(getattr(values, "dtype", None), np.dtype) and not np.ma.is_masked(values):
        return np.asarray(values)
    for method in ("to_pylist", "tolist"):
        if hasattr(values, method):
            return list(getattr(values, method)())
    return list(values)


def _each_row(column: Column, read: Callable[[Any], T]) -> list[T]:
    results: list[T] = []
    try:
        results.extend(map(read, column))
    except (OverflowError, TypeError, ValueError) as error:
        raise ValueError(f"row {len(results)}: {error}") from None
    return results


def refuse_rows(wrong: Array, values: Array, complaint: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        raise ValueError(f"row {row}: {values[row]:g} {complaint}")


def _is_plain(column: Column, kinds: str) -> bool:
    return isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in kinds


def _number(cell: Any) -> float:
    if isinstance(cell, bytes):
        cell = cell.decode()
    if isinstance(cell, str):
        word = cell.strip().lower()
        if "_" in word:
            raise ValueError(f"{cell!r} is not a number")
        return float({"": "nan", "true": "1", "false": "0"}.get(word, word))
    return np.nan if is_null(cell) else float(cell)


def numbers_of(column: Column) -> Array:
    """NaN where one is missing."""
    exact = np.asarray(column if _is_plain(column, "biuf") else _each_row(column, _number), float)
    with np.errstate(over="ignore"):
        numbers = exact.astype(np.float32)
    refuse_rows(np.isinf(numbers), exact, "is not finite as a 32-bit float")
    return numbers


def _printed_values(text: str) -> list[str]:
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    return [
        quoted or integer or bare.strip()
        for _, quoted, integer, bare in _PRINTED_VALUE.findall(text)
        if bare.strip() != "None" and bare.strip().lower() != "null"
    ]


def _values_in(cell: Any, feature: Feature) -> Iterable[Any]:
    is_list = feature.type != "id"
    if is_list and isinstance(cell, bytes):
        cell = cell.decode(errors="surrogateescape")
    if is_list and isinstance(cell, str):
        if feature.separator == "[]":
            return _printed_values(cell.strip())
        return [value.strip(" \t\r\n") for value in cell.split(feature.separator)]
    if not isinstance(cell, list | tuple | np.ndarray):
        return [cell]
    if len(cell) > 1 and not is_list:
        raise ValueError(f"has {len(cell)} values; only the types ids and sequence take several")
    return cell


def ids_of(column: Column, feature: Feature) -> tuple[Array, Array]:
    """All ids, and how many each row has."""
    if _is_plain(column, "iu"):
        return np.asarray(column).astype(np.uint64), np.ones(len(column), np.int64)
    encode = lru_cache(maxsize=1 << 16, typed=True)(encode_id)
    newest = slice(-feature.max_length if feature.type == "sequence" else None, None)

    def read(cell: Any) -> list[int]:
        return [id_ for id_ in map(encode, _values_in(cell, feature)) if id_ is not None][newest]

    rows = _each_row(column, read)
    ids = np.fromiter((id_ for row in rows for id_ in row), np.uint64)
    return ids, np.fromiter(map(len, rows), np.int64)
