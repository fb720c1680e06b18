"""Layers, whose parameters and buffers have the names of a checkpoint's tensors."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .hashes import at

LEAST_GROUP, USUAL_RUNNING_MEMORY = 8, 32
HALVES = {"bf16": torch.bfloat16, "fp16": torch.float16}


@dataclass(frozen=True)
class Style:
    """What the layers of one stack have in common."""

    precision: str
    activation: str = "relu"
    norm_group: int = 0
    batch_norm: bool = False
    dropout: float = 0


def rounded(values: Tensor, half: Any) -> Tensor:
    return values.detach().float().to(half).to(values.dtype)


def rounded_product(x: Tensor, weight: Tensor, half: Any) -> Tensor:
    """Autograd multiplies the same rounded factors by the rounded gradient."""
    x, weight = (factor + (rounded(factor, half) - factor.detach()) for factor in (x, weight))
    product = functional.linear(x, weight)
    product.register_hook(lambda gradient: rounded(gradient, half))
    return product


class Linear(nn.Linear):
    def __init__(self, inputs: int, outputs: int, precision: str, bias: bool = True) -> None:
        super().__init__(inputs, outputs, bias)
        self.half_type = HALVES.get(precision) if outputs > 1 else None
        self.compared: list[int] = []  # if it reads comparisons, their histories' dims

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.half_type):
            return super().forward(x)
        product = rounded_product(x, self.weight, self.half_type)
        if self.compared:  # only the forward is regrouped
            regrouped = regrouped_product(x, self.weight, self.compared, self.half_type)
            product = regrouped + (product - product.detach())
        return product if self.bias is None else product + self.bias


def regrouped_product(x: Tensor, weight: Tensor, dims: list[int], half: Any) -> Tensor:
    """Of [q, k, q - k, q k] for each of `dims`, with the weights of q - k folded into the first two
    before they are rounded."""
    widths, terms = [4 * dim for dim in dims], []
    for own, weights in zip(x.split(widths, -1), weight.split(widths, -1), strict=True):
        (q, k, _, qk), (a, b, c, d) = own.chunk(4, -1), weights.chunk(4, -1)
        for factors in (q, a + c), (k, b - c), (qk, d):
            terms.append(functional.linear(*(rounded(factor, half) for factor in factors)))
    return torch.stack(terms).sum(0)


class Norm(nn.Module):
    """Batch normalisation of each group of examples by itself."""

    def __init__(self, units: int, group: int, affine: bool) -> None:
        super().__init__()
        self.group = group
        self.memory: float = USUAL_RUNNING_MEMORY  # in groups
        self.weight = nn.Parameter(torch.rand(units) + 0.5) if affine else None
        self.bias = nn.Parameter(torch.randn(units) * 0.2) if affine else None
        self.running_mean = nn.Buffer(torch.randn(units) * 0.2)
        self.running_var = nn.Buffer(torch.rand(units) + 0.25)
        self.running_groups = nn.Buffer(torch.zeros(units))

    def forward(self, z: Tensor, mask: Tensor) -> Tensor:
        """Leaves padding at zero."""
        before = self.running_mean.clone(), self.running_var.clone()
        groups = zip(z.split(self.group), mask.split(self.group), strict=True)
        normal = torch.cat([self.normalize(rows[real], before) for rows, real in groups])
        return torch.zeros_like(z).index_put((mask,), normal)

    def normalize(self, rows: Tensor, before: tuple[Tensor, Tensor]) -> Tensor:
        if not self.training or len(rows) < LEAST_GROUP:
            return functional.batch_norm(rows, *before, self.weight, self.bias)
        self.running_groups.add_(1).clamp_(max=self.memory)
        running, share = (self.running_mean, self.running_var), 1 / float(self.running_groups[0])
        return functional.batch_norm(rows, *running, self.weight, self.bias, True, share)


class Layer(Linear):
    def __init__(self, inputs: int, units: int, style: Style) -> None:
        super().__init__(inputs, units, style.precision, bias=not style.batch_norm)
        self.style = style
        if style.batch_norm:
            self.norm = Norm(units, style.norm_group, affine=True)
        if style.activation != "relu":
            self.slope = nn.Parameter(torch.rand(units) * 0.6 - 0.1)
        if style.activation == "dice":
            self.dice = Norm(units, style.norm_group, affine=False)

    def activated(self, x: Tensor, mask: Tensor) -> Tensor:
        z = self.norm(self(x), mask) if self.style.batch_norm else self(x)
        if self.style.activation == "relu":
            return functional.relu(z)
        if self.style.activation == "prelu":
            return functional.prelu(z.flatten(0, -2), self.slope).reshape(z.shape)
        p = torch.sigmoid(self.dice(z, mask))
        return p * z + (1 - p) * self.slope * z


def dropped(h: Tensor, share: float, seed: int) -> Tensor:
    draws = torch.tensor([(at(seed, place) >> 40) / 2**24 for place in range(h.numel())])
    return h * (draws >= share).reshape(h.shape) / (1 - share)


class Stack(nn.Module):
    """Layers 0, 1, ... and then `out`, if there is one."""

    def __init__(self, widths: list[int], style: Style, out: nn.Module | None = None) -> None:
        super().__init__()
        self.layers = [Layer(inputs, units, style) for inputs, units in pairwise(widths)]
        for number, layer in enumerate(self.layers):
            self.add_module(str(number), layer)
        self.out = out

    def forward(self, h: Tensor, mask: Tensor | None = None, seed: int = 0) -> Tensor:
        mask = torch.ones(len(h), dtype=torch.bool) if mask is None else mask
        for number, layer in enumerate(self.layers):
            h = layer.activated(h, mask)
            if self.training and layer.style.dropout:
                h = dropped(h, layer.style.dropout, at(seed, number))
        return self.out(h) if self.out else h


class CrossNetwork(nn.Module):
    """Equations 1 and 2 of DCNv2's paper."""

    def __init__(self, width: int, depth: int, rank: int | None, precision: str) -> None:
        super().__init__()
        self.layers = [Linear(rank or width, width, precision) for _ in range(depth)]
        for number, layer in enumerate(self.layers):
            layer.down = Linear(width, rank, precision, bias=False) if rank else nn.Identity()
            self.add_module(str(number), layer)

    def forward(self, x: Tensor) -> Tensor:
        c = x
        for layer in self.layers:
            c = x * layer(layer.down(c)) + c
        return c
