"""The shapes that rows come in, each turned into named columns without changing a value."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clickd._errors import InvalidArgumentError
from clickd._values import is_arrow, is_null


class ArrayLike(Protocol):
    """A NumPy array or record, a DataFrame or Series, or an Arrow table or array."""

    def __array__(self) -> NDArray[Any]: ...


Table: TypeAlias = Mapping[str, Any] | Sequence[Mapping[str, Any]] | ArrayLike
Row: TypeAlias = Mapping[str, Any] | ArrayLike
Values: TypeAlias = Sequence[Any] | ArrayLike

# One item a row. An array may be masked, and has two dimensions if each row is a list.
Cells: TypeAlias = NDArray[Any] | list[Any]


class _Pairs(Mapping[Any, Any]):
    """Weighted ids among which one comes twice. A dict would keep only its last weight."""

    def __init__(self, pairs: list[tuple[Any, Any]]) -> None:
        self._pairs = pairs

    def __getitem__(self, key: Any) -> Any:
        return dict(self._pairs)[key]

    def __iter__(self) -> Iterator[Any]:
        return (key for key, _ in self._pairs)

    def __len__(self) -> int:
        return len(self._pairs)

    def items(self) -> Any:
        return self._pairs

    def values(self) -> Any:
        return [value for _, value in self._pairs]


def mapping_of(pairs: list[tuple[Any, Any]]) -> Mapping[Any, Any]:
    distinct = dict(pairs)
    return distinct if len(distinct) == len(pairs) else _Pairs(pairs)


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
    arrow = sys.modules.get("pyarrow")
    arrow_columns = (arrow.Array, arrow.ChunkedArray) if arrow else ()
    return issubclass(kind, (Sequence, np.ndarray, *_pandas_columns(), *arrow_columns))


def _cells_of_arrow(values: Any) -> Cells:
    """By way of NumPy, integers with gaps would become floats; by way of Python, 32 bits 64."""
    types, kind = sys.modules["pyarrow"].types, values.type
    if types.is_dictionary(kind):
        return _cells_of_arrow(values.cast(kind.value_type))
    if types.is_map(kind):
        return [mapping_of(pairs or []) for pairs in values.to_pylist()]
    cells: Cells
    if types.is_floating(getattr(kind, "value_type", kind)) or (
        types.is_integer(kind) and values.null_count == 0
    ):
        cells = np.asarray(values)
    else:
        cells = values.to_pylist()
    return cells


def _cells_of_series(series: Any) -> Cells:
    """pandas itself would turn integers with gaps into floats, and so lose large ids."""
    cells: Cells
    dtype = series.dtype
    if isinstance(dtype, np.dtype) or (_is_pandas(dtype, "SparseDtype") and dtype.kind == "f"):
        cells = series.to_numpy()
    elif _is_pandas(dtype, "ArrowDtype"):
        cells = _cells_of_arrow(series.array.__arrow_array__())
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
    elif is_arrow(values, "Array", "ChunkedArray"):
        values = _cells_of_arrow(values)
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


def items_of(cells: Cells) -> list[Any]:
    """tolist() would widen a short float, and so change its text and hide its lost digits."""
    if not isinstance(cells, np.ndarray):
        return cells
    items: list[Any] = (
        list(cells) if cells.dtype.kind == "f" and cells.itemsize < 8 else cells.tolist()
    )
    return items


def values_in(cell: Any, what: str) -> Sequence[Any]:
    """A list's items, the keys of a dict of weights, or the one value that the cell is."""
    if isinstance(cell, list | tuple):
        return cell
    if isinstance(cell, Mapping):
        return list(cell)
    if is_null(cell):
        return ()
    return items_of(cells_of(cell, what)) if holds_values(type(cell)) else (cell,)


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
    # Rows may spell one name in two cases. The daemon notices that by the lengths of the gaps.
    spellings = Counter(str(name).lower() for name in names)
    gaps = {name: () if spellings[str(name).lower()] > 1 else None for name in names}
    return ((name, [row.get(name, gap) for row in rows]) for name, gap in gaps.items())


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
    if is_arrow(table, "Table", "RecordBatch"):
        return zip(table.schema.names, table.columns, strict=True)
    if isinstance(table, np.ndarray):
        if not table.dtype.names:
            raise InvalidArgumentError("a plain array needs its features' names in columns=")
        return ((name, table[name]) for name in table.dtype.names)
    if isinstance(table, Sequence) and not isinstance(table, str | bytes):
        return _transpose(table)
    raise InvalidArgumentError(
        "candidates are a dict of columns, a list of dicts, a NumPy array, a DataFrame or an "
        f"Arrow table, not {type(table).__name__}"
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
