"""The five architectures of docs/models.md."""

import torch
from torch import Tensor, nn

from clickd.checkpoint._shapes import dlrm_widths
from clickd.torch._inputs import Inputs
from clickd.torch._layers import OUTER_GAIN, Affine, CrossFactor, Perceptron, Scorer
from clickd.torch._model import Model, pool


class WideDeep(Model):
    """`wide_deep`: a linear model and a perceptron, summed."""


class DeepFM(Model):
    """`deepfm`: a factorisation machine and a perceptron on the same vectors."""

    def _deep_terms(self, vectors: list[Tensor], numbers: Tensor) -> Tensor:
        terms = super()._deep_terms(vectors, numbers)
        if len(vectors) < 2:
            return terms
        stacked = torch.stack(vectors)
        # Each vector meets the sum of those before it.
        return terms + (stacked[1:] * stacked[:-1].cumsum(0)).sum((0, 2))[:, None]


class DIN(Model):
    """`din`: a perceptron, over histories that are pooled by attention."""

    def _add_deep_part(self) -> None:
        model = self._layout.model
        inputs = [4 * sum(f.width for f in group) for group in self._layout.attentions.values()]
        self.attention = nn.ModuleList(
            Scorer([width, *model["attention"]], model["attention_activation"], bias=1.0)
            for width in inputs
        )
        super()._add_deep_part()

    def _dense_tensors(self) -> dict[str, Tensor]:
        tensors = super()._dense_tensors()
        tensors = {name: t for name, t in tensors.items() if not name.startswith("attention.")}
        for name, scorer in zip(self._layout.attentions, self._scorers(), strict=True):
            tensors |= scorer.state_dict(prefix=f"attention.{name}.")
        return tensors

    def _scorers(self) -> list[nn.Module]:
        return list(self.attention) if self._layout.width else []

    def _vectors(self, inputs: Inputs) -> dict[str, Tensor]:
        vectors = super()._vectors(inputs)
        for group, scorer in zip(self._layout.attentions.values(), self._scorers(), strict=True):
            lengths = torch.stack([inputs._lists[f.name].lengths for f in group]).amin(0)
            histories = {f: inputs._lists[f.name].newest(lengths) for f in group}
            keys = {f: self.table(f.table)(history.ids) for f, history in histories.items()}
            compared = []
            for f, key in keys.items():
                query = vectors[f.target][histories[f].owners()]
                compared += [query, key, query - key, query * key]
            scores = scorer(torch.cat(compared, 1), self._groups(lengths))
            vectors |= {f.name: pool(f, histories[f], scores * key) for f, key in keys.items()}
        return vectors

    def _deep_terms(self, vectors: list[Tensor], numbers: Tensor) -> Tensor:
        by_name = {f.name: v for f, v in zip(self._layout.vectors, vectors, strict=True)}
        products = [by_name[f.name] * by_name[f.target] for f in self._layout.products]
        return super()._deep_terms(vectors + products, numbers)


class DLRM(Model):
    """`dlrm`: the numbers become a vector, and a perceptron reads it and each pair's product."""

    def _add_deep_part(self) -> None:
        bottom, top = dlrm_widths(self._layout)
        self.bottom = Perceptron(bottom, "relu", numbers=slice(None)) if bottom else None
        self._add_perceptron(top, numbers=slice(bottom[-1] if bottom else 0))

    def _deep_terms(self, vectors: list[Tensor], numbers: Tensor) -> Tensor:
        bottom = [] if self.bottom is None else [self.bottom(numbers)]
        every = torch.stack([*vectors, *bottom], 1)
        later, earlier = torch.tril_indices(every.shape[1], every.shape[1], -1)
        return self._perceptron(torch.cat([*bottom, (every @ every.mT)[:, later, earlier]], 1))


class DCNv2(Model):
    """`dcn_v2`: cross layers, beside or under a perceptron."""

    def _add_deep_part(self) -> None:
        model, width, numbers = self._layout.model, self._layout.width, self._number_columns()
        rank = None if model["cross_rank"] == "full" else model["cross_rank"]
        factors = {str(i): CrossFactor(width, rank, numbers) for i in range(model["cross_layers"])}
        self.cross = nn.ModuleDict(factors)
        if model["structure"] == "parallel":
            self.cross["out"] = Affine(width, 1, None, OUTER_GAIN, numbers)
        super()._add_deep_part()

    def _deep_terms(self, vectors: list[Tensor], numbers: Tensor) -> Tensor:
        crossed = x = torch.cat([*vectors, numbers], 1)
        for i in range(self._layout.model["cross_layers"]):
            crossed = crossed + x * self.cross[str(i)](crossed)
        if "out" not in self.cross:
            return self._perceptron(crossed)
        return self._perceptron(x) + self.cross["out"](crossed)
