"""Named columns as a model's inputs, by the rules of docs/models.md."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from clickd.checkpoint._layout import Feature, Layout
from clickd.checkpoint._optimizers import Array
from clickd.torch._cells import Column, as_column, ids_of, numbers_of, refuse_rows
from clickd.torch._inputs import IdLists, Inputs

LARGEST_NUMBER, LARGEST_WEIGHT, MOST_IDS_IN_A_CROSS = 1e15, 1e9, 1 << 14
FIRST_COARSE_BUCKET, MISSING_BUCKET = 1 << 16, 1 << 17

Ragged = tuple[Array, Array]  # all ids, and how many each row has


def mix(x: Array) -> Array:
    """SplitMix64's output function."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x = (x ^ (x >> np.uint64(shift))) * np.uint64(factor)
    mixed: Array = x ^ (x >> np.uint64(31))
    return mixed


@contextmanager
def _in_column(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"column {name}: {error}") from None


def _as_columns(table: Any) -> Any:
    """Something that gives a column for a name."""
    if isinstance(table, np.ndarray) and table.dtype.names:
        return {name: table[name] for name in table.dtype.names}
    if isinstance(table, list | tuple) and all(isinstance(row, Mapping) for row in table):
        names = {name for row in table for name in row}
        return {name: [row.get(name) for row in table] for name in names}
    if not isinstance(table, Mapping) and not hasattr(table, "columns"):
        raise TypeError(f"expected named columns or a list of dicts, not a {type(table).__name__}")
    return table


def _find_column(columns: Any, name: str) -> Column | None:
    try:
        values = columns[name]
    except KeyError:
        return None
    with _in_column(name):
        return as_column(values)


def _signed_log(x: Array) -> Array:
    logs: Array = np.copysign(np.log1p(np.abs(x), dtype=float), x).astype(np.float32)
    return logs


def _numbers(column: Column, feature: Feature) -> Array:
    """Those that the model is still to standardise are NaN where they are missing."""
    if feature.transform == "auto":
        return _signed_log(numbers_of(column))
    x = np.nan_to_num(numbers_of(column), nan=0.0)
    if feature.transform == "log":
        x = _signed_log(x)
    scaled: Array = x.astype(float) * np.float32(feature.scale)
    refuse_rows(
        np.abs(scaled) > LARGEST_NUMBER, x, "is too large to learn from; set transform: auto"
    )
    return scaled


def _leading_bits(x: Array, count: int) -> Array:
    return np.where(x == 0, 0, x.view(np.uint32) >> (32 - count))


def _buckets(column: Column, feature: Feature) -> Ragged:
    """Each row has room for two ids: its bucket, and the coarse one of `transform: auto`."""
    x, is_auto = numbers_of(column), feature.transform == "auto"
    missing, boundaries = np.isnan(x), np.array(feature.boundaries, np.float32)
    fine = np.searchsorted(boundaries, x, "right") if feature.boundaries else _leading_bits(x, 10)
    ids = [np.where(missing, MISSING_BUCKET, fine), FIRST_COARSE_BUCKET + _leading_bits(x, 8)]
    kept = np.column_stack([~missing | is_auto, ~missing & (is_auto and not feature.boundaries)])
    return np.column_stack(ids)[kept].astype(np.uint64), kept.sum(1, dtype=np.int64)


def _crossed(parts: list[Ragged], rows: int) -> Ragged:
    products = np.prod([lengths for _, lengths in parts], axis=0, dtype=float)
    complaint = f"ids come of crossing; the limit is {MOST_IDS_IN_A_CROSS}"
    refuse_rows(products > MOST_IDS_IN_A_CROSS, products, complaint)
    counts = (products > 0).astype(np.int64)
    crosses = np.ones(counts.sum(), np.uint64)
    for ids, lengths in parts:
        # Each cross so far is repeated, once for each id of its row.
        owners = np.repeat(np.arange(rows), counts)
        choices = lengths[owners]
        shifts = (np.cumsum(lengths) - lengths)[owners] - (np.cumsum(choices) - choices)
        chosen = ids[np.arange(choices.sum()) + np.repeat(shifts, choices)]
        crosses, counts = mix(np.repeat(mix(crosses), choices) + chosen), counts * lengths
    return crosses, counts


def _outcomes(layout: Layout, given: dict[str, Column]) -> tuple[torch.Tensor, torch.Tensor]:
    label, weight = layout.data.get("label", "label"), layout.data.get("weight")
    with _in_column(label):
        values = numbers_of(given[label])
        refuse_rows(~np.isin(values, (0, 1, -1)), values, "is not a label; use 0 or 1")
    weights = np.ones(len(values))
    if weight:
        with _in_column(weight):
            weights = np.nan_to_num(numbers_of(given[weight]), nan=1.0).astype(float)
            refuse_rows((weights < 0) | (weights > LARGEST_WEIGHT), weights, "is not a weight")
    weights[values != 1] /= layout.data.get("negative_sample_rate", 1)
    return torch.from_numpy(values == 1).float(), torch.from_numpy(weights).float()


def _gather(layout: Layout, columns: Any, labelled: bool) -> tuple[dict[str, Column], int]:
    """The columns that are read, with `serve_as` filled in, and their length."""
    features = [f for f in layout.features if f.type != "cross"]
    fixed = {f.name: f.serve_as for f in features if f.serve_as is not None and not labelled}
    names = [*dict.fromkeys(f.name for f in features if f.name not in fixed)]
    if labelled:
        names += filter(None, [layout.data.get("label", "label"), layout.data.get("weight")])
    given = {}
    for name in names or fixed:
        if (column := _find_column(columns, name)) is None:
            raise ValueError(f"there is no column {name}")
        given[name] = column
    first, rows = next((name, len(column)) for name, column in given.items())
    for name, column in given.items():
        if len(column) != rows:
            raise ValueError(f"column {name} has {len(column)} rows, and {first} has {rows}")
    return given | {name: [value] * rows for name, value in fixed.items()}, rows


def encode(layout: Layout, columns: Any, labelled: bool | None) -> Inputs:
    """With None, the rows are labelled if they have the label's column."""
    columns = _as_columns(columns)
    if labelled is None:
        labelled = _find_column(columns, layout.data.get("label", "label")) is not None
    given, rows = _gather(layout, columns, labelled)
    numbers = np.zeros((rows, len(layout.numbers)), np.float32)
    for place, f in enumerate(layout.numbers):
        with _in_column(f.name):
            numbers[:, place] = _numbers(given[f.name], f)
    fields: dict[str, Ragged] = {}
    for f in sorted(layout.fields, key=lambda f: f.type == "cross"):
        with _in_column(f.name):
            if f.type == "cross":
                ids, lengths = _crossed([fields[part] for part in f.of], rows)
            else:
                ids, lengths = (_buckets if f.type == "number" else ids_of)(given[f.name], f)
        hash_size = layout.tables[f.table].hash_size
        fields[f.name] = (mix(ids) % np.uint64(hash_size) if hash_size else ids, lengths)
    lists = {
        name: IdLists.of(torch.from_numpy(ids.view(np.int64)), torch.from_numpy(lengths))
        for name, (ids, lengths) in fields.items()
    }
    return Inputs(torch.from_numpy(numbers), lists, *_outcomes(layout, given) if labelled else ())
