"""Columns on the wire.

The client does not know which features are ids, and a load may change that at any time. So values
go as `ids` or `numbers` only where that is right for an id and for a number; all others go as the
text that a file would hold.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from clickd._errors import InvalidArgumentError
from clickd._tables import Cells, Row, cells_of, holds_values, read_row
from clickd._values import LARGEST_EXACT_FLOAT, is_null, text_of
from clickd._wire import check_count

T = TypeVar("T")

_NUMBERS = (int, float, np.integer, np.floating)


def convert_each(convert: Callable[[Any], T], values: Any, place: Callable[[int], str]) -> list[T]:
    """`place` names the value with that index, if it cannot be converted."""
    converted: list[T] = []
    try:
        for value in values:
            converted.append(convert(value))
    except (OverflowError, TypeError, ValueError) as cause:
        raise InvalidArgumentError(f"{place(len(converted))}: {cause}") from None
    return converted


def items_of(array: NDArray[Any]) -> list[Any]:
    """tolist() is faster, but would widen a short float, and so change its text."""
    is_short_float = array.dtype.kind == "f" and array.itemsize < 8
    items: list[Any] = list(array) if is_short_float else array.tolist()
    return items


def _put_integers(column: Any, values: list[int]) -> None:
    # A number feature would read a large uint64 in `ids` as a negative.
    if not values or (min(values) >= -(2**63) and max(values) < 2**63):
        column.ids.extend(values)
    else:
        column.tokens.extend([b"%d" % value for value in values])


def _put_doubles(column: Any, values: NDArray[np.float64]) -> None:
    with np.errstate(over="ignore"):
        short = values.astype(np.float32)
    inexact = np.abs(values) > LARGEST_EXACT_FLOAT
    if inexact.any():
        # Only in `numbers` does the daemon refuse these as ids, so none may round down to 2^53.
        short[inexact & (np.abs(short) == LARGEST_EXACT_FLOAT)] *= np.float32(1 + 2.0**-23)
        column.numbers.extend(short.tolist())
    elif ((np.rint(short) == values) | np.isnan(values)).all():
        column.numbers.extend(short.tolist())
    else:
        # Within 2^53, a whole float prints as digits and ".0", which reads as that integer.
        column.tokens.extend([b"%a" % v if v == v else b"" for v in values.tolist()])


def _is_inexact(value: object) -> bool:
    return isinstance(value, float | np.floating) and abs(float(value)) > LARGEST_EXACT_FLOAT


def _put_objects(column: Any, values: list[Any], place: Callable[[int], str]) -> None:
    kinds = set(map(type, values))
    if kinds <= {int}:
        _put_integers(column, values)
    elif kinds <= {float, type(None)}:
        _put_doubles(column, np.array(values, np.float64))
    elif (
        any(issubclass(kind, float | np.floating) for kind in kinds)
        and any(map(_is_inexact, values))
        and all(isinstance(value, _NUMBERS) or is_null(value) for value in values)
    ):
        doubles = convert_each(lambda v: np.nan if is_null(v) else float(v), values, place)
        _put_doubles(column, np.array(doubles, np.float64))
    else:
        column.tokens.extend(convert_each(text_of, values, place))


def _put_array(column: Any, cells: NDArray[Any]) -> None:
    """Of integers or floats."""
    values = np.asarray(cells)
    if values.ndim == 2 or isinstance(cells, np.ma.MaskedArray):
        present = ~np.ma.getmaskarray(cells)
        lengths = present.sum(axis=1) if values.ndim == 2 else present.astype(np.uint32)
        column.lengths.extend(lengths.tolist())
        values = values[present]
    if values.dtype.kind == "f" and values.itemsize >= 8:
        _put_doubles(column, values.astype(np.float64))
    elif values.dtype.kind == "f":
        column.numbers.extend(values.tolist())
    elif values.dtype.kind == "i":
        column.ids.extend(values.tolist())
    else:
        _put_integers(column, values.tolist())


def _as_list(cell: Any, what: str) -> Any:
    if isinstance(cell, list | tuple):
        return cell
    if is_null(cell):
        return ()
    if not holds_values(type(cell)):
        return (cell,)
    items = cells_of(cell, what)
    return items_of(items) if isinstance(items, np.ndarray) else items


def _put_cells(column: Any, cells: Cells, shared: bool) -> None:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf":
        _put_array(column, cells)
        return
    what = f"feature {column.name}"
    values: list[Any] = cells.tolist() if isinstance(cells, np.ndarray) else cells
    if any(map(holds_values, set(map(type, values)))):
        lists = [_as_list(cell, what) for cell in values]
        column.lengths.extend(map(len, lists))
        values = [value for items in lists for value in items]

    def place(index: int) -> str:
        ends = np.cumsum(column.lengths)
        row = np.searchsorted(ends, index, "right") if len(ends) else index
        return f"context: {what}" if shared else f"row {row}: {what}"

    _put_objects(column, values, place)


def put_rows(message: Any, rows: int, candidates: dict[str, Cells], context: Row | None) -> None:
    """Fills the fields that PredictRequest and Feedback share."""
    check_count(rows, "rows")
    message.rows = rows
    for name, cells in candidates.items():
        _put_cells(message.candidates.add(name=name), cells, shared=False)
    for name, cells in ({} if context is None else read_row(context)).items():
        if name in candidates:
            raise InvalidArgumentError(f"feature {name} is in both context and candidates")
        _put_cells(message.context.add(name=name), cells, shared=True)
