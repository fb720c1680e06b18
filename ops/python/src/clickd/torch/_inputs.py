"""Encoded rows, which a model takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import torch
from torch import Tensor


@dataclass(eq=False)
class IdLists:
    """One feature's ids, row after row with no padding. An id is its 64 bits as an int64."""

    ids: Tensor
    lengths: Tensor
    ends: Tensor
    weights: Tensor | None = None  # one for each id; None if all are 1

    def owners(self) -> Tensor:
        """Each id's row."""
        return torch.repeat_interleave(self.lengths)

    def newest(self, lengths: Tensor, rows: Any = slice(None)) -> "IdLists":
        """The last ids of these rows, so many of each."""
        ends = lengths.cumsum(0)
        shifts = torch.repeat_interleave(self.ends[rows] - ends, lengths)
        places = torch.arange(len(shifts), device=shifts.device) + shifts
        weights = None if self.weights is None else self.weights[places]
        return IdLists(self.ids[places], lengths, ends, weights)

    def to(self, device: torch.device | str) -> "IdLists":
        weights = None if self.weights is None else self.weights.to(device)
        return IdLists(self.ids.to(device), self.lengths.to(device), self.ends.to(device), weights)


@dataclass(eq=False)
class Inputs:
    """From `Model.encode`. A slice, a mask or a list of row numbers picks a batch.

    `labels` and `weights` are None for rows without labels. The weights allow for counts and for
    negative sampling. `until` is where the export that the rows came from ends.
    """

    _numbers: Tensor
    _lists: dict[str, IdLists]
    labels: Tensor | None = None
    weights: Tensor | None = None
    until: datetime | None = None
    _earliest: datetime | None = None
    _places: Mapping[str, int] | None = None

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, rows: Any) -> "Inputs":
        numbers = self._numbers[rows]
        if numbers.dim() != 2:
            raise TypeError("pick rows by a slice, a mask or a list of row numbers")
        lists = {name: ids.newest(ids.lengths[rows], rows) for name, ids in self._lists.items()}
        labels, weights = (None if t is None else t[rows] for t in (self.labels, self.weights))
        return Inputs(numbers, lists, labels, weights, self.until, self._earliest, self._places)

    def to(self, device: torch.device | str) -> "Inputs":
        lists = {name: ids.to(device) for name, ids in self._lists.items()}
        labels, weights = (None if t is None else t.to(device) for t in (self.labels, self.weights))
        return Inputs(
            self._numbers.to(device),
            lists,
            labels,
            weights,
            self.until,
            self._earliest,
            self._places,
        )
