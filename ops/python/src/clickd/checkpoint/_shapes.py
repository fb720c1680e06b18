"""The tensors that a model's settings call for, and checking arrays against them."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from clickd.checkpoint._layout import Layout
from clickd.checkpoint._optimizers import Array, Optimizer

Shapes = dict[str, tuple[int, ...]]

RUNNING = ("running_mean", "running_var", "running_groups")
NUMBER_SCALES = ("numbers.mean", "numbers.deviation", "numbers.count")
STATISTICS = RUNNING + NUMBER_SCALES  # the endings of the tensors that no optimizer steps
LEAD = ".lead"  # of a trained weight over its average, which scores; zeros where it is absent
SQUARES = ("sum", "square_avg", "exp_avg_sq")
NEVER_NEGATIVE = (*SQUARES, "running_var", "running_groups", "deviation", "count")
WHOLE_NUMBERS = {"ids": "<u8", "sightings": "<u8", "count": "<u4", "trained_at": "<u4"}
BLOCK_BYTES = 1 << 22


def block_starts(rows: int, row_bytes: int) -> range:
    """The first row of each block. A block is small enough to copy."""
    return range(0, rows, max(1, BLOCK_BYTES // max(1, row_bytes)))


def blocks(values: Array) -> Iterator[Array]:
    starts = block_starts(len(values), values[:1].nbytes)
    return (values[start : start + starts.step] for start in starts)


def _stack(name: str, widths: list[int], activation: str, batch_norm: bool = False) -> Shapes:
    """The first width is the input's."""
    vectors = ["norm.weight", "norm.bias"] if batch_norm else ["bias"]
    vectors += ["slope"] * (activation != "relu")
    norms = ["norm"] * batch_norm + ["dice"] * (activation == "dice")
    vectors += [f"{norm}.{statistic}" for norm in norms for statistic in RUNNING]
    shapes: Shapes = {}
    for i, units in enumerate(widths[1:]):
        shapes[f"{name}.{i}.weight"] = (units, widths[i])
        shapes |= {f"{name}.{i}.{vector}": (units,) for vector in vectors}
    return shapes


def _attention(layout: Layout) -> Shapes:
    shapes: Shapes = {}
    for name, sequences in layout.attentions.items():
        widths = [4 * sum(f.width for f in sequences), *layout.model["attention"]]
        shapes |= _stack(f"attention.{name}", widths, layout.model["attention_activation"])
        shapes[f"attention.{name}.out.weight"] = (1, widths[-1])
        shapes[f"attention.{name}.out.bias"] = (1,)
    return shapes


def _cross(layout: Layout) -> Shapes:
    width, rank = layout.width, layout.model["cross_rank"]
    layer: Shapes = {"weight": (width, width), "bias": (width,)}
    if rank != "full":
        layer |= {"weight": (width, rank), "down.weight": (rank, width)}
    depth = range(layout.model["cross_layers"])
    shapes = {f"cross.{i}.{name}": shape for i in depth for name, shape in layer.items()}
    if layout.model["structure"] == "parallel":
        shapes["cross.out.weight"] = (1, width)
    return shapes


def dlrm_widths(layout: Layout) -> tuple[list[int], int]:
    """The widths of the bottom's input and layers, if any, and the width of the top's input."""
    dim = layout.vectors[0].width if layout.vectors else layout.model["dim"]
    bottom = [len(layout.deep_numbers), *layout.model["bottom"], dim] if layout.deep_numbers else []
    count = len(layout.vectors) + bool(bottom)
    return bottom, dim * bool(bottom) + count * (count - 1) // 2


def has_perceptron(layout: Layout) -> bool:
    model = layout.model
    needs_one = model["type"] in ("din", "dlrm") or model["structure"] == "stacked"
    return bool(layout.width and (needs_one or model["hidden"]))


def _beside_trained(weights: Shapes, endings: Iterable[str]) -> Shapes:
    trained = {name: shape for name, shape in weights.items() if not name.endswith(STATISTICS)}
    return {name + ending: shape for ending in endings for name, shape in trained.items()}


def _with_states(weights: Shapes, optimizer: Optimizer) -> Shapes:
    return weights | _beside_trained(weights, [f".{state}" for state in optimizer.states])


def dense_shapes(layout: Layout) -> Shapes:
    model, inputs = layout.model, layout.width
    shapes: Shapes = {"wide.weight": (1, len(layout.wide_numbers)), "wide.bias": (1,)}
    if layout.standardized:
        shapes |= dict.fromkeys(NUMBER_SCALES, (len(layout.standardized),))
    shapes |= _attention(layout)
    if model["type"] == "dcn_v2" and layout.width:
        shapes |= _cross(layout)
    if model["type"] == "dlrm":
        bottom, inputs = dlrm_widths(layout)
        shapes |= _stack("bottom", bottom, "relu")
    if has_perceptron(layout):
        widths = [inputs, *model["hidden"]]
        shapes |= _stack("deep", widths, model["activation"], model["batch_norm"])
        shapes["deep.out.weight"] = (1, widths[-1])
    return _with_states(shapes, layout.optimizer) | _beside_trained(shapes, [LEAD])


def row_shapes(layout: Layout, table: str, rows: int) -> Shapes:
    """A table's floats, in the order that the digest takes them."""
    dim = layout.tables[table].dim
    weights: Shapes = {"vector": (rows, dim)} if dim else {}
    return _with_states(weights | {"wide": (rows,)}, layout.row_optimizer)


def table_shapes(layout: Layout, table: str, rows: int) -> Shapes:
    facts: Shapes = {"ids": (rows,), "count": (rows,), "trained_at": (rows,)}
    return facts | row_shapes(layout, table, rows)


def _check_values(name: str, values: Array) -> None:
    if name == "ids" and not (values[1:] > values[:-1]).all():
        raise ValueError("ids must rise, with none twice")
    if name == "sightings" and not (values & np.uint64(0xFFFF)).all():
        raise ValueError("it holds a count of 0")
    if name in WHOLE_NUMBERS:
        return
    for block in blocks(values):
        wrong = ~np.isfinite(block)
        if name.rpartition(".")[2] in NEVER_NEGATIVE:
            wrong |= block < 0
        if wrong.any():
            raise ValueError(f"the tensor {name} holds the value {block[wrong][0]}")


def check_tensors(tensors: Mapping[str, Array], shapes: Shapes) -> None:
    if extra := tensors.keys() - shapes.keys():
        raise ValueError(f"the settings call for no tensor {min(extra)}")
    for name, shape in shapes.items():
        if name not in tensors and name.endswith(LEAD):
            continue
        if name not in tensors:
            raise ValueError(f"the tensor {name} is missing")
        values, dtype = tensors[name], np.dtype(WHOLE_NUMBERS.get(name, "<f4"))
        if (values.dtype, values.shape) != (dtype, shape):
            raise ValueError(
                f"the tensor {name} is {values.dtype} of shape {list(values.shape)}, "
                f"and the settings call for {dtype} of shape {list(shape)}"
            )
        _check_values(name, values)
