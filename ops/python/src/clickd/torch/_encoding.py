"""Named columns as a model's inputs, by the rules of docs/models.md."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from clickd._tables import Cells
from clickd.checkpoint._layout import Feature, Layout
from clickd.checkpoint._optimizers import Array
from clickd.checkpoint._settings import FIRST_VALUE_RULES
from clickd.torch._cells import each_row, in_column, numbers_of, refuse_rows
from clickd.torch._id_cells import LARGEST_WEIGHT, SMALLEST_WEIGHT, IdReader, Ragged, keep_places
from clickd.torch._inputs import IdLists, Inputs
from clickd.torch._outcomes import read_outcomes
from clickd.torch._rows import Columns, read_rows

LARGEST_NUMBER, MOST_IDS_IN_A_CROSS = 1e15, 1 << 14
FIRST_COARSE_BUCKET, MISSING_BUCKET = 1 << 16, 1 << 17


def mix(x: Array) -> Array:
    """SplitMix64's output function."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x = (x ^ (x >> np.uint64(shift))) * np.uint64(factor)
    mixed: Array = x ^ (x >> np.uint64(31))
    return mixed


def _signed_log(x: Array) -> Array:
    logs: Array = np.copysign(np.log1p(np.abs(x), dtype=float), x).astype(np.float32)
    return logs


def _numbers(cells: Cells, feature: Feature) -> Array:
    """Those that the model is still to standardise are NaN where they are missing."""
    x = numbers_of(cells, feature.missing or ())
    if feature.transform == "auto":
        return _signed_log(x)
    x = np.nan_to_num(x, nan=0.0)
    if feature.transform == "log":
        x = _signed_log(x)
    scaled: Array = x.astype(float) * np.float32(feature.scale)
    refuse_rows(
        np.abs(scaled) > LARGEST_NUMBER, x, "is too large to learn from; set transform: auto"
    )
    return scaled


def _leading_bits(x: Array, count: int) -> Array:
    return np.where(x == 0, 0, x.view(np.uint32) >> (32 - count))


def _buckets(cells: Cells, feature: Feature) -> Ragged:
    """Each row has room for two ids: its bucket, and the coarse one of `transform: auto`."""
    x, is_auto = numbers_of(cells, feature.missing or ()), feature.transform == "auto"
    missing, boundaries = np.isnan(x), np.array(feature.boundaries, np.float32)
    fine = np.searchsorted(boundaries, x, "right") if feature.boundaries else _leading_bits(x, 10)
    ids = [np.where(missing, MISSING_BUCKET, fine), FIRST_COARSE_BUCKET + _leading_bits(x, 8)]
    kept = np.column_stack([~missing | is_auto, ~missing & (is_auto and not feature.boundaries)])
    return Ragged(np.column_stack(ids)[kept].astype(np.uint64), kept.sum(1, dtype=np.int64))


def _cross_weights(products: Array, counts: Array) -> Array:
    sizes, largest = np.abs(products), np.zeros(len(counts))
    np.maximum.at(largest, np.repeat(np.arange(len(counts)), counts), sizes)
    complaint = f"is the size of an id's weight, which may be up to {LARGEST_WEIGHT:g}"
    refuse_rows(largest > LARGEST_WEIGHT, largest, complaint)
    return np.where(sizes < SMALLEST_WEIGHT, 0, products).astype(np.float32)


def _crossed(parts: list[Ragged], rows: int) -> Ragged:
    products = np.prod([part.lengths for part in parts], axis=0, dtype=float)
    complaint = f"ids come of crossing; the limit is {MOST_IDS_IN_A_CROSS}"
    refuse_rows(products > MOST_IDS_IN_A_CROSS, products, complaint)
    counts = (products > 0).astype(np.int64)
    crosses, weights = np.ones(counts.sum(), np.uint64), np.ones(counts.sum())
    for ids, lengths, own_weights in parts:
        # Each cross so far is repeated, once for each id of its row.
        owners = np.repeat(np.arange(rows), counts)
        choices = lengths[owners]
        shifts = (np.cumsum(lengths) - lengths)[owners] - (np.cumsum(choices) - choices)
        chosen = np.arange(choices.sum()) + np.repeat(shifts, choices)
        crosses, counts = mix(np.repeat(mix(crosses), choices) + ids[chosen]), counts * lengths
        weights = np.repeat(weights, choices) * (1 if own_weights is None else own_weights[chosen])
    is_weighted = any(part.weights is not None for part in parts)
    return Ragged(crosses, counts, _cross_weights(weights, counts) if is_weighted else None)


def _id_lists(field: Ragged) -> IdLists:
    ids, lengths = torch.from_numpy(field.ids.view(np.int64)), torch.from_numpy(field.lengths)
    weights = None if field.weights is None else torch.from_numpy(field.weights)
    return IdLists(ids, lengths, lengths.cumsum(0), weights)


def _read_together(
    histories: list[Feature], given: dict[str, Cells], rules: int
) -> dict[str, Ragged]:
    readers, places = {f.name: IdReader(f, rules) for f in histories}, {}
    for name, reader in readers.items():
        with in_column(name):
            places[name] = each_row(reader.places, given[name])
    for row in zip(*places.values(), strict=True):
        keep_places(row)
    return {name: reader.ragged(places[name]) for name, reader in readers.items()}


def _fields(
    layout: Layout, given: dict[str, Cells], rows: int, fixed: list[Feature]
) -> dict[str, IdLists]:
    fields: dict[str, Ragged] = {}
    rules = layout.data["value_rules"]
    for histories in layout.attentions.values():
        if len(histories) > 1 and rules != FIRST_VALUE_RULES:
            fields |= _read_together(histories, given, rules)
    for f in sorted(layout.fields, key=lambda f: f.type == "cross"):
        with in_column(f.name):
            if f.name in fields:
                field = fields[f.name]
            elif f.type == "cross":
                field = _crossed([fields[part] for part in f.of], rows)
            elif f.type == "number":
                field = _buckets(given[f.name], f)
            else:
                reader = IdReader(f, rules)
                field = reader.read(given[f.name], None if f in fixed else given.get(f.weights))
        if hash_size := layout.tables[f.table].hash_size:
            field = field._replace(ids=mix(field.ids) % np.uint64(hash_size))
        fields[f.name] = field
    return {name: _id_lists(field) for name, field in fields.items()}


def _outcome_names(layout: Layout) -> dict[str, str | None]:
    data = {"label": "label"} | layout.data
    return {key: data.get(key) for key in ("label", "weight", "count")}


def _outcome_columns(layout: Layout, columns: Columns) -> dict[str, Cells]:
    """Empty if the rows have no labels."""
    given = {}
    for key, name in _outcome_names(layout).items():
        if (cells := columns.outcome(key, name)) is not None:
            given[key] = cells
        elif key == "label":
            return {}
        elif name:
            raise ValueError(f"there is no column {name}")
    return given


def _feature_columns(features: list[Feature], columns: Columns) -> dict[str, Cells]:
    given = {}
    for name in dict.fromkeys(f.name for f in features):
        if (cells := columns.find(name)) is None:
            raise ValueError(f"there is no column {name}")
        given[name] = cells
    for f in features:
        if f.weights and (cells := columns.find(f.weights)) is not None:
            given[f.weights] = cells
        elif f.weights and not any(isinstance(cell, Mapping) for cell in given[f.name]):
            raise ValueError(f"there is no column {f.weights}, which weighs the ids of {f.name}")
    return given


def _count_rows(named: list[tuple[str, Cells]]) -> int:
    first, rows = next((name, len(cells)) for name, cells in named)
    for name, cells in named:
        if len(cells) != rows:
            raise ValueError(f"column {name} has {len(cells)} rows, and {first} has {rows}")
    return rows


def _features(layout: Layout, columns: Columns, outcomes: dict[str, Cells]) -> Inputs:
    """Rows without labels have each feature's `serve_as`, and no weights for it."""
    features = [f for f in layout.features if f.type != "cross"]
    fixed = [f for f in features if f.serve_as is not None and not outcomes]
    given = _feature_columns([f for f in features if f not in fixed] or fixed, columns)
    names = _outcome_names(layout)
    rows = _count_rows([*given.items(), *((names[k] or k, v) for k, v in outcomes.items())])
    given |= {f.name: [(f.serve_as,)] * rows for f in fixed}
    numbers = np.zeros((rows, len(layout.numbers)), np.float32)
    for place, f in enumerate(layout.numbers):
        with in_column(f.name):
            numbers[:, place] = _numbers(given[f.name], f)
    return Inputs(torch.from_numpy(numbers), _fields(layout, given, rows, fixed))


def _columns_of(layout: Layout, rows: Any) -> Columns:
    names = {name for f in layout.features if f.type != "cross" for name in (f.name, f.weights)}
    return read_rows(rows, names | set(filter(None, _outcome_names(layout).values())))


def encode_for_scoring(layout: Layout, rows: Any) -> Inputs:
    return _features(layout, _columns_of(layout, rows), {})


def encode(layout: Layout, rows: Any, negative_sample_rate: float | None) -> Inputs:
    columns = _columns_of(layout, rows)
    given = _outcome_columns(layout, columns)
    inputs = _features(layout, columns, given)
    if not given:
        return inputs
    outcomes = read_outcomes(layout.data, given, columns.final, negative_sample_rate)
    return replace(
        inputs if outcomes.rows is None else inputs[torch.from_numpy(outcomes.rows)],
        labels=torch.from_numpy(outcomes.labels).float(),
        weights=torch.from_numpy(outcomes.weights).float(),
        until=columns.until,
        _earliest=columns.earliest,
        _places=columns.places,
    )
