"""The five architectures. Each gives its terms of the logit, as a column."""

from dataclasses import dataclass, replace
from itertools import combinations

import torch
from torch import Tensor, nn

from . import Settings
from .features import Feature
from .layers import CrossNetwork, Stack, Style
from .tables import Lists


@dataclass
class Shape:
    """What the deep part reads."""

    dims: dict[Feature, int]
    numbers: int

    @property
    def width(self) -> int:
        return sum(self.dims.values()) + self.numbers


@dataclass
class Inputs:
    lists: dict[Feature, Lists]
    numbers: Tensor
    dropout_seed: int

    def vectors(self) -> list[Tensor]:
        return [lists.pooled() for lists in self.lists.values()]

    def x(self) -> Tensor:
        return torch.cat([*self.vectors(), self.numbers], 1)


def deep_stack(inputs: int, model: Settings, style: Style) -> Stack:
    widths = [inputs, *model["hidden"]]
    return Stack(widths, style, nn.Linear(widths[-1], 1, bias=False))


class WideDeep(nn.Module):
    def __init__(self, shape: Shape, model: Settings, style: Style) -> None:
        super().__init__()
        self.deep = deep_stack(shape.width, model, style) if model["hidden"] else None

    def forward(self, inputs: Inputs) -> Tensor | float:
        return self.deep(inputs.x(), seed=inputs.dropout_seed) if self.deep else 0.0


class DeepFM(WideDeep):
    def forward(self, inputs: Inputs) -> Tensor:
        dots = ((a * b).sum(1, keepdim=True) for a, b in combinations(inputs.vectors(), 2))
        return super().forward(inputs) + sum(dots)


class DIN(nn.Module):
    def __init__(self, shape: Shape, model: Settings, style: Style) -> None:
        super().__init__()
        self.histories: dict[str, list[Feature]] = {}
        for f in shape.dims:
            if f.target:
                self.histories.setdefault(f.keys.get("attention") or f.name, []).append(f)
        self.attention = nn.ModuleDict()
        activation = model.get("attention_activation", style.activation)
        plain = replace(style, activation=activation, batch_norm=False, dropout=0)
        for name, features in self.histories.items():
            widths = [4 * sum(shape.dims[f] for f in features), *model["attention"]]
            self.attention[name] = Stack(widths, plain, nn.Linear(widths[-1], 1))
            for layer in self.attention[name].layers[:1]:
                layer.compared = [shape.dims[f] for f in features]
        self.multiplied = {f: f.target for f in shape.dims if f.target and model["target_product"]}
        products = sum(shape.dims[f] for f in self.multiplied)
        self.deep = deep_stack(shape.width + products, model, style)

    def attended(self, name: str, inputs: Inputs) -> dict[Feature, Tensor]:
        counts = torch.stack([inputs.lists[f].mask.sum(1) for f in self.histories[name]]).amin(0)
        histories = {f: inputs.lists[f].newest(counts) for f in self.histories[name]}
        compared = []
        for feature, lists in histories.items():
            assert feature.target
            k = lists.values
            q = inputs.lists[feature.target].pooled().unsqueeze(1).expand_as(k)
            compared += [q, k, q - k, q * k]
        scores = self.attention[name](torch.cat(compared, 2), lists.mask)
        return {feature: lists.pooled(scores) for feature, lists in histories.items()}

    def forward(self, inputs: Inputs) -> Tensor:
        vectors = dict(zip(inputs.lists, inputs.vectors(), strict=True))
        for name in self.histories:
            vectors |= self.attended(name, inputs)
        products = [vectors[f] * vectors[target] for f, target in self.multiplied.items()]
        x = torch.cat([*vectors.values(), *products, inputs.numbers], 1)
        return self.deep(x, seed=inputs.dropout_seed)


class DLRM(nn.Module):
    def __init__(self, shape: Shape, model: Settings, style: Style) -> None:
        super().__init__()
        (dim,) = set(shape.dims.values())
        widths = [shape.numbers, *model["bottom"], dim]
        self.bottom = Stack(widths, Style(style.precision)) if shape.numbers else None
        count = len(shape.dims) + bool(self.bottom)
        self.pairs = torch.tril_indices(count, count, offset=-1)
        self.deep = deep_stack(dim * bool(self.bottom) + self.pairs.shape[1], model, style)

    def forward(self, inputs: Inputs) -> Tensor:
        b = [self.bottom(inputs.numbers)] if self.bottom else []
        vectors = torch.stack(inputs.vectors() + b, 1)
        dots = torch.bmm(vectors, vectors.transpose(1, 2))[:, self.pairs[0], self.pairs[1]]
        return self.deep(torch.cat([*b, dots], 1), seed=inputs.dropout_seed)


class DCNv2(nn.Module):
    def __init__(self, shape: Shape, model: Settings, style: Style) -> None:
        super().__init__()
        self.is_stacked = model.get("structure") == "stacked"
        depth, rank = model["cross_layers"], model.get("cross_rank")
        self.cross = CrossNetwork(shape.width, depth, rank, style.precision)
        if not self.is_stacked:
            self.cross.out = nn.Linear(shape.width, 1, bias=False)
        has_deep = self.is_stacked or model["hidden"]
        self.deep = deep_stack(shape.width, model, style) if has_deep else None

    def forward(self, inputs: Inputs) -> Tensor:
        x = inputs.x()
        c = self.cross(x)
        deep = self.deep(c if self.is_stacked else x, seed=inputs.dropout_seed) if self.deep else 0
        return deep if self.is_stacked else self.cross.out(c) + deep


ARCHITECTURES: dict[str, type[nn.Module]] = {
    "wide_deep": WideDeep,
    "deepfm": DeepFM,
    "din": DIN,
    "dlrm": DLRM,
    "dcn_v2": DCNv2,
}
