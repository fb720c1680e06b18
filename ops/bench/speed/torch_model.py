"""clickd's architectures in PyTorch, as docs/models.md defines them. Every peer's graph is this."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from .checkpoint import Checkpoint, Floats
from .workload import CONTEXT_IDS, DIM, IDS, NUMBERS, Traffic


@dataclass(frozen=True)
class Form:
    """Ways to write the same model, which differ only in speed."""

    wide_apart: bool = False  # wide weights have a table of their own, not a column beside vectors
    context_once: bool = False  # the context's share is computed for one row

    def __str__(self) -> str:
        wide = "wide weights apart" if self.wide_apart else "one table"
        return f"{wide}, context once" if self.context_once else wide

    def inputs(self, traffic: Traffic, message: int) -> list[NDArray[Any]]:
        """Numbers after their logarithm, and row numbers: all the work that peers are spared."""
        numbers = np.log1p(traffic.numbers[message])
        user = np.concatenate([traffic.user[message], traffic.history[message]], axis=1)
        item = traffic.item[message]
        if self.context_once:
            return [numbers, user, item.copy()]
        times = len(item) // len(user)
        return [numbers.repeat(times, 0), np.concatenate([user.repeat(times, 0), item], axis=1)]


class Weights:
    """A checkpoint's, with all tables fused. Peers share these, and so must not change them."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint

    @cached_property
    def apart(self) -> list[Floats]:
        return [self.checkpoint.fused("vector"), self.checkpoint.fused("wide")[:, None]]

    @cached_property
    def together(self) -> list[Floats]:
        return [np.concatenate(self.apart, axis=1)]

    def tables(self, form: Form) -> list[Floats]:
        return self.apart if form.wide_apart else self.together


def linear(weight: Floats, bias: Floats | None = None) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], bias=bias is not None)
    layer.weight.data = torch.tensor(np.ascontiguousarray(weight))
    if bias is not None:
        layer.bias.data = torch.tensor(bias)
    return layer


class Dice(nn.Module):
    """As it scores: by the running statistics."""

    def __init__(self, dense: dict[str, Floats], name: str) -> None:
        super().__init__()
        scale = 1 / np.sqrt(dense[f"{name}.dice.running_var"] + np.float32(1e-5))
        shift, slope = -dense[f"{name}.dice.running_mean"] * scale, dense[f"{name}.slope"]
        for key, values in dict(scale=scale, shift=shift, slope=slope, rest=1 - slope).items():
            self.register_buffer(key, torch.tensor(values))

    def forward(self, z: Tensor) -> Tensor:
        return z * (torch.sigmoid(z * self.scale + self.shift) * self.rest + self.slope)


def stack(dense: dict[str, Floats], name: str) -> nn.Sequential:
    """The layers NAME.0, NAME.1, ... with their activations, and NAME.out if there is one."""
    layers = nn.Sequential()
    while f"{(layer := f'{name}.{len(layers) // 2}')}.weight" in dense:
        layers.append(linear(dense[f"{layer}.weight"], dense[f"{layer}.bias"]))
        layers.append(Dice(dense, layer) if f"{layer}.slope" in dense else nn.ReLU(inplace=True))
    if f"{name}.out.weight" in dense:
        layers.append(linear(dense[f"{name}.out.weight"], dense.get(f"{name}.out.bias")))
    return layers


class Attention(nn.Module):
    """Its first layer, of [q, k, q - k, q k], is folded into one each of q, k and q k."""

    def __init__(self, dense: dict[str, Floats]) -> None:
        super().__init__()
        q, k, difference, product = np.split(dense["attention.H.0.weight"], 4, axis=1)
        self.of_query = linear(q + difference, dense["attention.H.0.bias"])
        self.of_key, self.of_product = linear(k - difference), linear(product)
        self.rest = stack(dense, "attention.H")[1:]

    def forward(self, query: Tensor, keys: Tensor) -> Tensor:
        first = self.of_product(query * keys) + self.of_query(query) + self.of_key(keys)
        return (self.rest(first) * keys).mean(1)


class Network(nn.Module):
    """From Form.inputs and then Weights.tables, to logits."""

    def __init__(self, checkpoint: Checkpoint, form: Form, sparse: bool = False) -> None:
        super().__init__()
        dense = checkpoint.dense
        self.form, self.sparse, self.kind = form, sparse, checkpoint.settings["model"]["type"]
        self.deep = stack(dense, "deep")
        self.bottom = stack(dense, "bottom")
        self.attention = Attention(dense) if self.kind == "din" else None
        self.wide_bias = nn.Parameter(torch.tensor(dense["wide.bias"]))
        self.wide = linear(dense["wide.weight"]) if self.kind == "deepfm" else None
        rows, columns = torch.tril_indices(IDS + 1, IDS + 1, -1)
        self.register_buffer("pairs", rows * (IDS + 1) + columns)
        if form.context_once and self.kind != "dlrm":
            self.split_first_layer(dense["deep.0.weight"], dense["deep.0.bias"])

    def split_first_layer(self, weight: Floats, bias: Floats) -> None:
        user, item, numbers = np.split(weight, [CONTEXT_IDS * DIM, -NUMBERS], axis=1)
        self.of_context = linear(np.concatenate([user, numbers], axis=1), bias)
        self.of_item, self.deep = linear(item), self.deep[1:]

    def look_up(self, rows: Tensor, tables: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
        """The vectors and the wide weights, which only DeepFM reads."""
        found = functional.embedding(rows, tables[0], sparse=self.sparse)
        if not self.form.wide_apart:
            return found[..., :DIM], found[..., DIM:]
        return found, functional.embedding(rows, tables[1]) if self.wide is not None else found

    def forward(self, numbers: Tensor, *others: Tensor) -> Tensor:
        count = 2 if self.form.context_once else 1
        vectors, wides = zip(*(self.look_up(rows, others[count:]) for rows in others[:count]))  # noqa: B905
        if self.kind == "dlrm":
            return self.dlrm(numbers, vectors) + self.wide_bias
        if self.kind == "din":
            return self.din(numbers, vectors) + self.wide_bias
        return self.deepfm(numbers, vectors, wides) + self.wide_bias

    def perceptron(self, numbers: Tensor, parts: list[Tensor]) -> Tensor:
        if not self.form.context_once:
            return self.deep(torch.cat([*parts, numbers], 1))
        item = torch.cat(parts[1:], 1) if len(parts) > 2 else parts[1]
        return self.deep(self.of_item(item) + self.of_context(torch.cat([parts[0], numbers], 1)))

    def deepfm(
        self, numbers: Tensor, vectors: tuple[Tensor, ...], wides: tuple[Tensor, ...]
    ) -> Tensor:
        assert self.wide is not None
        flat = [part.flatten(1) for part in vectors]
        logit, total = self.wide(numbers), None
        for part, wide in zip(flat, wides, strict=True):
            squares = (part * part).sum(1, keepdim=True)
            logit = logit + wide.flatten(1).sum(1, keepdim=True) - 0.5 * squares
            summed = part.unflatten(1, (-1, DIM)).sum(1)
            total = summed if total is None else total + summed
        assert total is not None
        return logit + 0.5 * (total * total).sum(1, keepdim=True) + self.perceptron(numbers, flat)

    def dlrm(self, numbers: Tensor, vectors: tuple[Tensor, ...]) -> Tensor:
        rows = vectors[-1].shape[0]
        bottom = self.bottom(numbers).expand(rows, -1)
        every = torch.cat([*(part.expand(rows, -1, -1) for part in vectors), bottom[:, None]], 1)
        products = torch.bmm(every, every.transpose(1, 2)).flatten(1)
        return self.deep(torch.cat([bottom, products.index_select(1, self.pairs)], 1))

    def din(self, numbers: Tensor, vectors: tuple[Tensor, ...]) -> Tensor:
        assert self.attention is not None
        user, keys, item = vectors[0][:, :CONTEXT_IDS], vectors[0][:, CONTEXT_IDS:], vectors[-1]
        if not self.form.context_once:
            keys, item = keys[:, : CONTEXT_IDS - IDS], keys[:, CONTEXT_IDS - IDS :]
        pooled = self.attention(item[:, :1], keys)
        return self.perceptron(numbers, [user.flatten(1), pooled, item.flatten(1)])


class Scores(nn.Module):
    """The same, to probabilities. Numbers and scores are fp32, whatever the weights are."""

    def __init__(self, checkpoint: Checkpoint, form: Form) -> None:
        super().__init__()
        self.network = Network(checkpoint, form)
        self.eval().requires_grad_(False)

    def forward(self, numbers: Tensor, *others: Tensor) -> Tensor:
        return torch.sigmoid(self.network(numbers.to(others[-1].dtype), *others).float())
