"""Embedding tables, read as padded lists with a mask."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from . import Row
from .features import Feature


@dataclass
class Lists:
    """One feature's rows for a batch. Padding holds a real row, so that only the mask hides it."""

    values: Tensor  # [examples, longest, width]
    mask: Tensor  # [examples, longest]
    pooling: str

    def newest(self, counts: Tensor) -> "Lists":
        """So many of each example's last rows."""
        ends = zip(self.values, self.mask.sum(1), counts, strict=True)
        values = pad_sequence([rows[end - n : end] for rows, end, n in ends], batch_first=True)
        return Lists(values, torch.arange(values.shape[1]) < counts[:, None], self.pooling)

    def pooled(self, weights: Tensor | float = 1.0) -> Tensor:
        total = (self.values * weights * self.mask.unsqueeze(2)).sum(1)
        counts = self.mask.sum(1, keepdim=True)
        return total / counts.clamp(min=1) if self.pooling == "mean" else total


class Table(nn.Module):
    """Has a row for each id of the given rows. Other ids read as zeros."""

    def __init__(self, features: list[Feature], dim: int, rows: list[Row]) -> None:
        super().__init__()
        self.features, self.dim = features, dim
        self.ids = sorted(self.ids_in(rows))
        self.places = {id_: place for place, id_ in enumerate(self.ids)}
        self.wide = nn.Parameter(torch.randn(len(self.ids)) * 0.2)
        if dim:
            self.vector = nn.Parameter(torch.randn(len(self.ids), dim) * 0.3)

    def ids_in(self, rows: list[Row]) -> set[int]:
        return {id_ for feature in self.features for row in rows for id_ in feature.ids(row)}

    def idle_rows(self, rows: list[Row]) -> Tensor:
        seen = self.ids_in(rows)
        return torch.tensor([id_ not in seen for id_ in self.ids])

    def look_up(self, weights: Tensor, feature: Feature, rows: list[Row]) -> Lists:
        lists = [[self.places.get(id_, len(self.ids)) for id_ in feature.ids(row)] for row in rows]
        places = pad_sequence([torch.tensor(p, dtype=torch.long) for p in lists], batch_first=True)
        mask = torch.arange(places.shape[1]) < torch.tensor([[len(p)] for p in lists])
        with_zero_row = nn.functional.pad(weights.reshape(len(self.ids), -1), (0, 0, 0, 1))
        return Lists(nn.functional.embedding(places, with_zero_row), mask, feature.pooling)
