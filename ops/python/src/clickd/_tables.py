"""The shapes that rows come in, each turned into named columns without changing a value."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clickd._errors import InvalidArgumentError


class ArrayLike(Protocol):
    """A NumPy array or record, or a DataFrame or Series."""

    def __array__(self) -> NDArray[Any]: ...


Table: TypeAlias = Mapping[str, Any] | Sequence[Mapping[str, Any]] | ArrayLike
Row: TypeAlias = Mapping[str, Any] | ArrayLike
Values: TypeAlias = Sequence[Any] | ArrayLike

# One item a row. An array may be masked, and has two dimensions if each row is a list.
Cells: TypeAlias = NDArray[Any] | list[Any]


def _is_pandas(value: object, *classes: str) -> bool:
    """Whoever has an object of pandas has imported it."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and any(isinstance(value, getattr(pandas, c)) for c in classes)


def _pandas_columns() -> tuple[type, ...]:
    pandas = sys.modules.get("pandas")
    return (pandas.Series, pandas.Index, pandas.api.extensions.ExtensionArray) if pandas else ()


def holds_values(kind: type) -> bool:
    """Whether that is a type of list or array."""
    if issubclass(kind, str | bytes | bytearray):
        return False
    return issubclass(kind, (Sequence, np.ndarray, *_pandas_columns()))


def _cells_of_series(series: Any) -> Cells:
    """pandas itself would turn integers with gaps into floats, and so lose large ids."""
    cells: Cells
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        cells = series.to_numpy()
    elif _is_pandas(dtype, "CategoricalDtype") and len(dtype.categories) > 0:
        categories, codes = _cells_of_series(dtype.categories), np.asarray(series.array.codes)
        if isinstance(categories, list):
            return [None if code < 0 else categories[code] for code in codes.tolist()]
        cells = np.ma.masked_array(categories[codes], codes < 0)
    elif getattr(dtype, "numpy_dtype", np.dtype(object)).kind in "iuf":
        filled = series.array.to_numpy(dtype.numpy_dtype, na_value=0)
        cells = np.ma.masked_array(filled, np.asarray(series.isna()))
    else:
        cells = series.tolist()
    return cells


def cells_of(values: Any, what: str) -> Cells:
    """`what` names the column in errors."""
    if isinstance(values, _pandas_columns()):
        has_labels = _is_pandas(values, "Series", "Index")
        values = _cells_of_series(values if has_labels else sys.modules["pandas"].Series(values))
    elif hasattr(values, "__array__") and not isinstance(values, np.generic):
        values = np.asanyarray(values)
    if isinstance(values, np.ndarray):
        if values.ndim not in (1, 2):
            raise InvalidArgumentError(f"{what}: has {values.ndim} dimensions, not 1 or 2")
        if values.dtype.kind not in "biufOSTU":
            raise InvalidArgumentError(
                f"{what}: {values.dtype} is neither text nor a number; convert it, or leave it out"
            )
        return values
    if not holds_values(type(values)):
        raise InvalidArgumentError(
            f"{what}: give a list, an array or a Series with a value for each row, "
            f"not one {type(values).__name__}"
        )
    return list(values)


def _by_name(pairs: Iterable[tuple[Any, Any]]) -> dict[str, Cells]:
    named = [(str(name), values) for name, values in pairs]
    columns = {name: cells_of(values, f"feature {name}") for name, values in named}
    if len(columns) < len(named):
        [(name, _)] = Counter(name for name, _ in named).most_common(1)
        raise InvalidArgumentError(f"feature {name} is given twice")
    return columns


def _transpose(rows: Sequence[Any]) -> Iterable[tuple[Any, Any]]:
    for number, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise InvalidArgumentError(f"row {number}: give a dict, not {type(row).__name__}")
    names = dict.fromkeys(name for row in rows for name in row)
    return ((name, [row.get(name) for row in rows]) for name in names)


def _name_matrix(matrix: Any, names: Sequence[str]) -> Iterable[tuple[Any, Any]]:
    if not isinstance(matrix, np.ndarray) or matrix.ndim != 2 or matrix.dtype.names:
        raise InvalidArgumentError("columns= goes with a plain array of two dimensions")
    if isinstance(names, str) or len(names) != matrix.shape[1]:
        raise InvalidArgumentError(f"columns= must be a list of {matrix.shape[1]} names")
    plain = np.asarray(matrix) if isinstance(matrix, np.matrix) else matrix
    return zip(names, plain.T, strict=True)


def _named_values(table: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(table, Mapping) or _is_pandas(table, "DataFrame"):
        return list(table.items())
    if isinstance(table, np.ndarray):
        if not table.dtype.names:
            raise InvalidArgumentError("a plain array needs its features' names in columns=")
        return ((name, table[name]) for name in table.dtype.names)
    if isinstance(table, Sequence) and not isinstance(table, str | bytes):
        return _transpose(table)
    raise InvalidArgumentError(
        "candidates are a dict of columns, a list of dicts, a NumPy array or a pandas DataFrame, "
        f"not {type(table).__name__}"
    )


def read_table(table: Any, names: Sequence[str] | None) -> tuple[int, dict[str, Cells]]:
    """How many rows there are, and the columns."""
    columns = _by_name(_named_values(table) if names is None else _name_matrix(table, names))
    if not columns:
        return len(table), columns
    first = next(iter(columns))
    rows = len(columns[first])
    for name, cells in columns.items():
        if len(cells) != rows:
            raise InvalidArgumentError(
                f"feature {name} has {len(cells)} rows, but {first} has {rows}"
            )
    return rows, columns


def read_row(row: Any) -> dict[str, Cells]:
    """Columns of one cell each."""
    if isinstance(row, Mapping) or _is_pandas(row, "Series"):
        # A Series' own items() would widen its float32, and change a fraction's id.
        values = row.values() if isinstance(row, Mapping) else row.array
        return _by_name((name, [value]) for name, value in zip(row.keys(), values, strict=True))
    if isinstance(row, np.void | np.ndarray) and row.dtype.names:
        row = np.atleast_1d(row)
    elif not _is_pandas(row, "DataFrame"):
        raise InvalidArgumentError(
            "context is a dict, a Series, a record or a DataFrame of one row, "
            f"not {type(row).__name__}"
        )
    rows, columns = read_table(row, None)
    if rows != 1:
        raise InvalidArgumentError(f"context is one row, not {rows}")
    return columns
