"""The peers' models in PyTorch, as their users would write them. Each gives logits."""

from itertools import pairwise

import torch
from torch import Tensor, nn

DIM, HIDDEN, ATTENTION = 16, (256, 128), (64, 32)
NO_ID = 0  # pads a list


def table(rows: int, dim: int, deviation: float = 0.01) -> nn.Embedding:
    embedding = nn.Embedding(rows, dim, sparse=True)
    nn.init.normal_(embedding.weight, std=deviation)
    return embedding


def perceptron(*widths: int) -> nn.Sequential:
    layers = [part for shape in pairwise(widths) for part in (nn.Linear(*shape), nn.ReLU())]
    return nn.Sequential(*layers, nn.Linear(widths[-1], 1))


class WideDeep(nn.Module):
    """With `pairs`, DeepFM. Any columns after the first `ids` are one list, which is summed."""

    def __init__(self, rows: int, ids: int, has_list: bool, numbers: int, pairs: bool) -> None:
        super().__init__()
        self.ids, self.has_list, self.pairs = ids, has_list, pairs
        self.vectors, self.wide_ids = table(rows, DIM), table(rows, 1, deviation=0)
        self.wide_numbers = nn.Parameter(torch.zeros(numbers))
        self.deep = perceptron((ids + has_list) * DIM + numbers, *HIDDEN)

    def fields(self, embedding: nn.Embedding, ids: Tensor) -> Tensor:
        found = embedding(ids)
        if not self.has_list:
            return found
        listed = found[:, self.ids :] * (ids[:, self.ids :, None] != NO_ID)
        return torch.cat([found[:, : self.ids], listed.sum(1, keepdim=True)], 1)

    def forward(self, ids: Tensor, numbers: Tensor) -> Tensor:
        vectors = self.fields(self.vectors, ids)
        logits = self.fields(self.wide_ids, ids).sum((1, 2)) + numbers @ self.wide_numbers
        logits = logits + self.deep(torch.cat([vectors.flatten(1), numbers], 1)).squeeze(1)
        if self.pairs:
            logits = logits + (vectors.sum(1).square() - vectors.square().sum(1)).sum(1) / 2
        return logits


class History(nn.Module):
    """Reads a target, the mean of its history, and their product; with `attend`, DIN."""

    def __init__(self, rows: int, ids: int, attend: bool) -> None:
        super().__init__()
        self.vectors = table(rows, DIM)
        self.deep = perceptron(3 * ids * DIM, *HIDDEN)
        self.attention = perceptron(4 * ids * DIM, *ATTENTION) if attend else None

    def forward(self, ids: Tensor, history: Tensor) -> Tensor:
        """ids: [examples, features]; history: [examples, features, length]."""
        target = self.vectors(ids).flatten(1)
        real = history[:, 0] != NO_ID
        owners = real.nonzero()[:, 0]
        keys = self.vectors(history.transpose(1, 2)[real]).flatten(1)
        if self.attention is not None:
            query = target[owners]
            inputs = torch.cat([query, keys, query - keys, query * keys], 1)
            keys = keys * (1 + self.attention(inputs))  # starts near the mean, as in clickd
        pooled = torch.zeros_like(target).index_add(0, owners, keys)
        pooled = pooled / real.sum(1, keepdim=True).clamp(min=1)
        return self.deep(torch.cat([target, pooled, target * pooled], 1)).squeeze(1)
