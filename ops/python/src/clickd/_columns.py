"""Columns on the wire.

The client does not know which features are ids, and a load may change that at any time. So values
go as `ids` or `numbers` only where that is right for an id and for a number; all others go as the
text that a file would hold. What the text means is the daemon's to say.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from clickd._errors import InvalidArgumentError
from clickd._tables import Cells, Row, holds_values, read_row, values_in
from clickd._values import DOUBLE_LIMIT, SINGLE_LIMIT, is_null, is_rounded, number_of, text_of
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


def _put_integers(column: Any, values: list[Any]) -> None:
    """None is a gap. It keeps its place, since a column of weights goes by place."""
    # A number feature would read a large uint64 in `ids` as a negative.
    if None not in values and min(values, default=0) >= -(2**63) and max(values, default=0) < 2**63:
        column.ids.extend(values)
    else:
        column.tokens.extend([b"" if value is None else b"%d" % value for value in values])


def _put_doubles(column: Any, values: NDArray[np.float64]) -> None:
    with np.errstate(over="ignore"):
        short = values.astype(np.float32)
    sizes = np.abs(values)
    if (rounded := sizes >= DOUBLE_LIMIT).any():
        # These are no ids, and only in `numbers` does every model refuse them as such. Under the
        # first value rules it takes 2^53 itself.
        short[rounded & (np.abs(short) == DOUBLE_LIMIT)] *= np.float32(1 + 2.0**-23)
        column.numbers.extend(short.tolist())
    elif (((np.rint(short) == values) & (sizes < SINGLE_LIMIT)) | np.isnan(values)).all():
        column.numbers.extend(short.tolist())
    else:
        # Below 2^53, a whole float prints as digits and ".0", which reads as that integer.
        column.tokens.extend([b"%a" % v if v == v else b"" for v in values.tolist()])


def _put_rounded(column: Any, values: list[Any], place: Callable[[int], str]) -> None:
    """Some may have lost digits. In `numbers`, the daemon sees that, and can refuse them as ids."""
    doubles = np.array(convert_each(number_of, values, place))
    if (np.abs(doubles) >= DOUBLE_LIMIT).any():
        _put_doubles(column, doubles)
        return
    short = doubles.astype(np.float32)
    for index in np.flatnonzero((np.rint(doubles) == doubles) & (short != doubles))[:1]:
        raise InvalidArgumentError(
            f"{place(int(index))}: {values[index]} is among 32-bit floats, and would lose digits "
            "as one; give all the values in one type"
        )
    column.numbers.extend(short.tolist())


def _put_objects(column: Any, values: list[Any], place: Callable[[int], str]) -> None:
    kinds = set(map(type, values))
    if kinds <= {int, type(None)}:
        _put_integers(column, values)
    elif kinds <= {float, type(None)}:
        _put_doubles(column, np.array(values, np.float64))
    elif (
        any(issubclass(kind, float | np.floating) for kind in kinds)
        and any(map(is_rounded, values))
        and all(isinstance(value, _NUMBERS) or is_null(value) for value in values)
    ):
        _put_rounded(column, values, place)
    else:
        column.tokens.extend(convert_each(text_of, values, place))


def _put_array(column: Any, cells: NDArray[Any]) -> None:
    """Of integers or floats."""
    if cells.ndim == 2:
        column.lengths.extend([cells.shape[1]] * len(cells))
    values = np.ravel(cells)
    if values.dtype.kind == "f" and values.itemsize >= 8:
        _put_doubles(column, np.ma.filled(values, np.nan).astype(np.float64))
    elif values.dtype.kind == "f":
        column.numbers.extend(np.ma.filled(values, np.nan).tolist())
    elif values.dtype.kind == "i" and not np.ma.is_masked(values):
        column.ids.extend(values.tolist())
    else:
        _put_integers(column, values.tolist())


def _weights_in(cells: list[Any], lists: list[Any]) -> list[Any]:
    return [
        weight
        for cell, items in zip(cells, lists, strict=True)
        for weight in (cell.values() if isinstance(cell, Mapping) else [1] * len(items))
    ]


def _put_cells(column: Any, cells: Cells, shared: bool) -> None:
    what = f"feature {column.name}"

    def place(index: int) -> str:
        ends = np.cumsum(column.lengths)
        row = np.searchsorted(ends, index, "right") if len(ends) else index
        return f"context: {what}" if shared else f"row {row}: {what}"

    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf":
        _put_array(column, cells)
        return
    values: list[Any] = cells.tolist() if isinstance(cells, np.ndarray) else cells
    kinds = set(map(type, values))
    is_weighted = any(issubclass(kind, Mapping) for kind in kinds)
    if is_weighted or any(map(holds_values, kinds)):
        lists = [values_in(cell, what) for cell in values]
        column.lengths.extend(map(len, lists))
        if is_weighted:
            column.weights.extend(convert_each(number_of, _weights_in(values, lists), place))
        values = [value for items in lists for value in items]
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
