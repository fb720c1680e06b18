"""A DeepCTR-Torch model's dense weights under clickd's names, worked out in float64."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from clickd.checkpoint._layout import Layout
from clickd.checkpoint._optimizers import Array, Tensors
from clickd.checkpoint._shapes import RUNNING, STATISTICS
from clickd.torch._deepctr.rows import Rows
from clickd.torch._deepctr.settings import ATTENTION
from clickd.torch._deepctr.source import Source, values_of
from clickd.torch._layers import EPSILON, RUNNING_MEMORY

# Its square stands well clear of the EPSILON that clickd adds to a variance.
LEAST_DICE_DEVIATION = 0.03


def _reordered(weight: Array, widths: Mapping[Any, int], order: Sequence[Hashable]) -> Array:
    """`widths` names the blocks of its columns as they are."""
    blocks = dict(zip(widths, np.split(weight, np.cumsum([*widths.values()])[:-1], 1), strict=True))
    return np.concatenate([blocks[name] for name in order], axis=1)


def _statistics(name: str, mean: Array, variance: Array) -> Tensors:
    """`variance` includes its epsilon."""
    values = (mean, np.maximum(variance - EPSILON, 0), np.full_like(mean, RUNNING_MEMORY))
    return {f"{name}.{key}": value for key, value in zip(RUNNING, values, strict=True)}


def _dice(dice: Any) -> tuple[Tensors, Array]:
    """Its statistics, and the factors that its inputs need, and so its outputs get.

    DeepCTR's gate has a weight and a bias, which go into the statistics. A negative weight or a
    tiny variance has no place there, but scaling the unit's input makes up for either.
    """
    norm = dice.bn
    deviation = np.sqrt(values_of(norm.running_var) + norm.eps) / values_of(norm.weight)
    mean = values_of(norm.running_mean) - values_of(norm.bias) * deviation
    factors = np.sign(deviation) * np.maximum(1, LEAST_DICE_DEVIATION / np.abs(deviation))
    return _statistics("dice", mean * factors, (deviation * factors) ** 2), factors


def _layer(dnn: Any, i: int, weight: Array, bias: Array) -> tuple[Tensors, Array]:
    """Its tensors, and by what factors its outputs differ from DeepCTR's."""
    activation, factors = dnn.activation_layers[i], np.ones_like(bias)
    tensors: Tensors = {}
    if hasattr(activation, "alpha"):
        tensors, factors = _dice(activation)
        tensors["slope"] = values_of(activation.alpha).ravel()
    elif hasattr(activation, "weight"):
        tensors["slope"] = values_of(activation.weight) * np.ones_like(bias)
    if not dnn.use_bn:
        return tensors | {"weight": weight * factors[:, None], "bias": bias * factors}, factors
    norm = dnn.bn[i]
    mean, variance = values_of(norm.running_mean) - bias, values_of(norm.running_var) + norm.eps
    tensors |= {
        f"norm.{key}": values_of(getattr(norm, key)) * factors for key in ("weight", "bias")
    }
    return tensors | _statistics("norm", mean, variance) | {"weight": weight}, factors


def _perceptron(name: str, dnn: Any, out: Any, weight: Array, bias: Array) -> Tensors:
    """With this weight and bias for its first layer."""
    tensors: Tensors = {}
    for i, following in enumerate([*dnn.linears[1:], out]):
        layer, factors = _layer(dnn, i, weight, bias)
        tensors |= {f"{name}.{i}.{key}": values for key, values in layer.items()}
        weight = values_of(following.weight) / factors
        if following.bias is not None:
            bias = values_of(following.bias)
    tensors[f"{name}.out.weight"] = weight
    return tensors if out.bias is None else tensors | {f"{name}.out.bias": bias}


def _attention(source: Source, layout: Layout) -> Tensors:
    """DeepCTR has all histories' q, then their k and so on; clickd goes history by history."""
    unit, quarters = source.model.attention.local_att, range(4)
    dims = {f.name: f.width for f in layout.vectors}
    widths = {(name, q): dims[name] for q in quarters for name in source.targets}
    order = [(f.name, q) for f in layout.attentions[ATTENTION] for q in quarters]
    first = unit.dnn.linears[0]
    weight = _reordered(values_of(first.weight), widths, order)
    return _perceptron(
        f"attention.{ATTENTION}", unit.dnn, unit.dense, weight, values_of(first.bias)
    )


def _deep(source: Source, layout: Layout, shifts: Mapping[str, Array]) -> Tensors:
    first = source.model.dnn.linears[0]
    weight = values_of(first.weight)
    bias = values_of(first.bias) + weight @ np.concatenate([*shifts.values()])
    widths = {name: len(shift) for name, shift in shifts.items()}
    weight = _reordered(weight, widths, [f.name for f in layout.vectors + layout.deep_numbers])
    return _perceptron("deep", source.dnn, source.model.dnn_linear, weight, bias)


def _wide(
    source: Source, layout: Layout, tables: Mapping[str, Rows], offsets: Mapping[str, float]
) -> Tensors:
    linear, out = source.model.linear_model, source.model.out
    names = [each.name for each in source.wide if not each.table]
    weights = dict(zip(names, values_of(linear.weight)[:, 0], strict=True)) if names else {}
    bias = values_of(out.bias) if out.use_bias else np.zeros(1)
    bias = bias + sum(weight * offsets.get(name, 0) for name, weight in weights.items())
    bias += sum(tables[f.table].missing_row(linear.embedding_dict) for f in source.wide if f.table)
    return {
        "wide.weight": np.array([[weights[f.name] for f in layout.wide_numbers]]),
        "wide.bias": bias,
    }


def dense_tensors(
    source: Source, layout: Layout, tables: Mapping[str, Rows], offsets: Mapping[str, float]
) -> Tensors:
    """With the state of an optimizer that has taken no step."""
    # By how much each of DeepCTR's inputs exceeds clickd's.
    shifts = {
        each.name: tables[each.table].missing_row(source.model.embedding_dict)
        if each.table
        else np.array([offsets.get(each.name, 0.0)])
        for each in source.deep
    }
    weights = _wide(source, layout, tables, offsets)
    if source.architecture == "deepfm" and layout.vectors:
        missing = np.stack([shifts[f.name] for f in layout.vectors])
        weights["wide.bias"] += np.triu(missing @ missing.T, 1).sum()
    if source.dnn is not None:
        weights |= _deep(source, layout, shifts)
    if source.targets:
        weights |= _attention(source, layout)
    tensors: Tensors = {}
    for name, exact in weights.items():
        values = exact.astype(np.float32)
        is_trained = not name.endswith(STATISTICS)
        tensors |= layout.optimizer.starting(name, values) if is_trained else {name: values}
    return tensors
