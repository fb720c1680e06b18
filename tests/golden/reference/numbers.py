"""The numbers that a model reads, of which those with `transform: auto` are standardised."""

import torch
from torch import Tensor, nn

from . import Row
from .features import Feature

MOST_DEVIATIONS = 4


class Numbers(nn.Module):
    """The first to be standardised starts so narrow that some values are cut off, and the second as
    in a new model."""

    def __init__(self, features: list[Feature]) -> None:
        super().__init__()
        self.standardized = [f for f in features if f.transform == "auto"]
        if size := len(self.standardized):
            self.mean = nn.Buffer(torch.tensor([0.5, 0, 0.25])[:size])
            self.deviation = nn.Buffer(torch.tensor([0.25, 0, 1.5])[:size])
            self.count = nn.Buffer(torch.tensor([100.0, 0, 7])[:size])

    def value(self, feature: Feature, row: Row) -> float:
        if feature not in self.standardized:
            return feature.number(row)
        place = self.standardized.index(feature)
        if not row[feature.name] or self.deviation[place] == 0:
            return 0
        z = (feature.number(row) - self.mean[place]) / self.deviation[place]
        return float(z.clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS)) / 2

    def forward(self, features: list[Feature], rows: list[Row]) -> Tensor:
        return torch.tensor([[float(self.value(f, row)) for f in features] for row in rows])

    def take_in(self, rows: list[Row]) -> None:
        for place, feature in enumerate(self.standardized):
            x = torch.tensor([feature.number(row) for row in rows if row[feature.name]])
            count, mean, deviation = self.count[place], self.mean[place], self.deviation[place]
            total = count + len(x)
            new_mean = (count * mean + x.sum()) / total
            mean_square = (count * (deviation**2 + mean**2) + x @ x) / total
            self.count[place], self.mean[place] = total, new_mean
            self.deviation[place] = (mean_square - new_mean**2).sqrt()
