"""What a DeepCTR-Torch model is made of, and whether clickd has the same."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from clickd.checkpoint._optimizers import Array

ARCHITECTURES = {"WDL": "wide_deep", "DeepFM": "deepfm", "DIN": "din"}
ACTIVATIONS = {"ReLU": "relu", "PReLU": "prelu", "Dice": "dice"}


def refuse(reason: str) -> NoReturn:
    raise ValueError(f"cannot import the model: {reason}")


def values_of(tensor: Any, dtype: type = np.float64) -> Array:
    return np.asarray(tensor.detach().cpu().numpy(), dtype)


@dataclass(frozen=True)
class Input:
    """One of clickd's features, and where the model's input holds it."""

    name: str
    type: str
    column: str  # DeepCTR's name, which several numbers may share
    place: int = 0  # of a number in that column
    table: str = ""
    size: int = 0  # of the vocabulary
    max_length: int = 0
    pooling: str = ""
    length_column: str | None = None  # without one, index 0 is a list's padding


def _inputs_of(column: Any) -> list[Input]:
    name = column.name
    if hasattr(column, "dimension"):
        if column.dimension == 1:
            return [Input(name, "number", name)]
        return [Input(f"{name}_{i}", "number", name, i) for i in range(column.dimension)]
    table, size = column.embedding_name, column.vocabulary_size
    if not hasattr(column, "maxlen"):
        return [Input(name, "id", name, 0, table, size)]
    shape = (column.maxlen, column.combiner, column.length_name)
    return [Input(name, "sequence", name, 0, table, size, *shape)]


def _flatten(columns: list[Any]) -> list[Input]:
    inputs = [each for column in columns for each in _inputs_of(column)]
    for name, count in Counter(each.name for each in inputs).items():
        if count > 1:
            refuse(f"one part of it reads the feature {name} twice")
    return inputs


def _by_group(columns: list[Any]) -> list[Any]:
    """DIN looks vectors up group by group."""
    groups = list(dict.fromkeys(column.group_name for column in columns))
    return sorted(columns, key=lambda column: groups.index(column.group_name))


def _architecture_of(model: Any) -> str:
    for kind in type(model).__mro__:
        if kind.__module__.startswith("deepctr_torch.") and kind.__name__ in ARCHITECTURES:
            return ARCHITECTURES[kind.__name__]
    refuse(f"it is a {type(model).__name__}, and not DeepCTR-Torch's WDL, DeepFM or DIN")


def activation_of(dnn: Any, argument: str) -> str:
    names = sorted({type(layer).__name__ for layer in dnn.activation_layers})
    if len(names) > 1 or names[0] not in ACTIVATIONS:
        refuse(f"its {argument} is {' and '.join(names)}; clickd has relu, prelu and dice")
    return ACTIVATIONS[names[0]]


class Source:
    """`deep` and `wide` are in the order in which the model's weights take them."""

    def __init__(self, model: Any) -> None:
        self.model, self.architecture = model, _architecture_of(model)
        if model.out.task != "binary":
            refuse(f"its task is {model.out.task}, and clickd predicts clicks")
        if self.architecture == "deepfm" and not model.use_fm:
            self.architecture = "wide_deep"
        self.dnn = getattr(model, "dnn", None)
        self.targets: dict[str, str] = {}  # by history, in the order that attention takes them

        linear = model.linear_model
        lists = linear.varlen_sparse_feature_columns
        self.wide = _flatten(linear.sparse_feature_columns + lists + linear.dense_feature_columns)
        self.deep = self._din_inputs() if self.architecture == "din" else self._deep_inputs()
        self.inputs = {each.name: each for each in self.deep + self.wide}
        for each in self.deep:
            if self.inputs[each.name] != each:
                refuse(f"its linear and its deep part describe the feature {each.name} differently")
        for each in self.inputs.values():
            if each.pooling == "max" and each.name not in self.targets:
                refuse(f"the feature {each.name} has the combiner max; clickd has sum and mean")

    def dim_of(self, table: str) -> int:
        return int(self.model.embedding_dict[table].embedding_dim)

    def _deep_inputs(self) -> list[Input]:
        inputs = _flatten(self.model.dnn_feature_columns)
        read = ["id", "sequence", "number"]
        if self.dnn is None:
            read = read[:2] if self.architecture == "deepfm" else []
        return [each for kind in read for each in inputs if each.type == kind]

    def _din_inputs(self) -> list[Input]:
        model = self.model
        if model.attention.weight_normalization:
            refuse("it has att_weight_normalization, and clickd's attention has no softmax")
        ids, histories = model.sparse_feature_columns, _by_group(model.history_feature_columns)
        targets = _by_group([c for c in ids if c.name in model.history_feature_list])
        dims = [[self.dim_of(c.embedding_name) for c in part] for part in (histories, targets)]
        if dims[0] != dims[1]:
            refuse(
                f"its histories {[c.name for c in histories]} do not pair up, in order and width, "
                f"with their targets {[c.name for c in targets]}"
            )
        self.targets = {h.name: t.name for h, t in zip(histories, targets, strict=True)}
        lengths = [c.length_name for c in model.varlen_sparse_feature_columns if c.length_name]
        if not lengths or any(c.length_name not in (None, lengths[0]) for c in histories):
            refuse(
                "DeepCTR's attention takes its length from the first feature with a length_name, "
                "and that is not the length of its histories"
            )
        histories = [c._replace(length_name=lengths[0]) for c in histories]
        numbers = [c for c in model.dnn_feature_columns if hasattr(c, "dimension")]
        return _flatten(_by_group(ids) + model.sparse_varlen_feature_columns + histories + numbers)
