"""Comparing an imported model with its source on a sample.

Inputs are compared before scores. That names the feature at fault, and finds a wrong vocabulary
even where the weights are too small to show it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from clickd.checkpoint._optimizers import Array
from clickd.torch._deepctr.rows import NO_INDEX, Rows
from clickd.torch._deepctr.source import Input, Source, refuse
from clickd.torch._encoding import encode_for_scoring
from clickd.torch._inputs import IdLists
from clickd.torch._model import Model, evaluating

NUMBER_TOLERANCE = 1e-5


def _read_inputs(source: Source, inputs: Any, rows: int) -> dict[str, Array]:
    """A matrix for each of the model's columns."""
    places = source.model.feature_index
    if isinstance(inputs, list | tuple):
        inputs = dict(zip(places, inputs, strict=False))
    given = {}
    for name, (start, end) in places.items():
        if name not in inputs:
            refuse(f"`inputs` lacks the column {name}")
        values = np.asarray(inputs[name])
        if len(values) != rows or values.size != rows * (end - start):
            refuse(f"`inputs` has {name} of shape {values.shape}, and `sample` has {rows} rows")
        if values.dtype.kind not in "biuf":
            refuse(f"`inputs` has {name} as {values.dtype}; it takes what `model.predict` takes")
        given[name] = values.reshape(rows, -1)
    return given


def _check_numbers(name: str, ours: Array, offset: float, theirs: Array) -> None:
    reach = NUMBER_TOLERANCE * np.maximum(np.abs(ours) + abs(offset), 0.1)
    for row in np.flatnonzero(~(np.abs(ours + offset - theirs) <= reach))[:1]:
        refuse(
            f"in row {row}, {name} becomes {ours[row] + offset:g}, and `inputs` has "
            f"{theirs[row]:g}. Give its `scaler`, or its transform in `config`; a missing number "
            "counts as 0 before the scaler"
        )


def _indices_read(each: Input, given: Mapping[str, Array]) -> list[list[int]]:
    indices = given[each.column].astype(np.int64)
    read = indices != 0
    if each.type == "id":
        read[:] = True
    elif each.length_column:
        read = np.arange(indices.shape[1]) < given[each.length_column]
    return [row[mask].tolist() for row, mask in zip(indices, read, strict=True)]


def _check_ids(each: Input, lists: IdLists, table: Rows, given: Mapping[str, Array]) -> None:
    indices = table.indices_of(lists.ids.numpy().view(np.uint64))
    by_row = np.split(indices, lists.ends.numpy()[:-1])
    for row, (found, theirs) in enumerate(zip(by_row, _indices_read(each, given), strict=True)):
        is_missing = each.type == "id" and len(found) == 0
        ours = [table.missing] if is_missing else found.tolist()
        if ours == theirs:
            continue
        if is_missing:
            fault, advice = "is missing", "Give its placeholder as `missing`, or send clickd that"
        elif NO_INDEX in ours:
            fault, advice = "has a value without a row", "Check its vocabulary; send no padding"
        else:
            fault, advice = f"leads to the indices {ours}", "Check its vocabulary"
        if each.type != "id":
            advice += f". clickd keeps the last {each.max_length} values of a list"
        refuse(f"in row {row}, {each.name} {fault}, and `inputs` has {theirs}. {advice}")


def check_sample(
    source: Source,
    model: Model,
    tables: Mapping[str, Rows],
    offsets: Mapping[str, float],
    sample: Any,
    inputs: Any,
    tolerance: float,
) -> None:
    try:
        encoded = encode_for_scoring(model._layout, sample)
    except ValueError as error:
        refuse(f"`sample`: {error}")
    if len(encoded) == 0:
        refuse("`sample` has no rows to check it on")
    given = _read_inputs(source, inputs, len(encoded))
    for f, ours in zip(model._layout.numbers, encoded._numbers.numpy().T, strict=True):
        each = source.inputs[f.name]
        _check_numbers(f.name, ours, offsets.get(f.name, 0), given[each.column][:, each.place])
    for name, lists in encoded._lists.items():
        _check_ids(source.inputs[name], lists, tables[source.inputs[name].table], given)

    with evaluating(source.model):
        expected = np.asarray(source.model.predict(given)).ravel()
    scores = model.predict(sample)
    errors = np.abs(scores - expected)
    row = int(errors.argmax())  # of a NaN, if there is one
    if not errors[row] <= tolerance:
        refuse(
            f"row {row} scores {scores[row]:.7g}, and {expected[row]:.7g} in DeepCTR, which is "
            f"further apart than {tolerance:g}. Its layers or its `forward` may have been changed"
        )
