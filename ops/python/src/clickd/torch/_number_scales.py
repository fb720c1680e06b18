"""Standardising the numbers that have `transform: auto`."""

import torch
from torch import Tensor, nn

MOST_DEVIATIONS = 4
MOST_VALUES = 1 << 20  # older values fade beyond so many


class NumberScales(nn.Module):
    """The mean and deviation of the columns at `places`, in which NaN is a missing value."""

    def __init__(self, places: list[int]) -> None:
        super().__init__()
        self._places = places
        for name in ("mean", "deviation", "count"):
            self.register_buffer(name, torch.zeros(len(places)))
        self.mean: Tensor
        self.deviation: Tensor
        self.count: Tensor

    def forward(self, numbers: Tensor) -> Tensor:
        """In units of two deviations. 0 for a missing value, and while none have varied."""
        z = (numbers[:, self._places] - self.mean) / self.deviation
        z = z.clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS)
        numbers = numbers.clone()
        numbers[:, self._places] = torch.where((self.deviation > 0) & z.isfinite(), z / 2, 0)
        return numbers

    def take_in(self, numbers: Tensor) -> None:
        for i, place in enumerate(self._places):
            values = numbers[:, place].cpu().double()
            values = values[~values.isnan()]
            if len(values):
                self._merge(i, values)

    def _merge(self, i: int, values: Tensor) -> None:
        mean, deviation, count = (float(t[i]) for t in (self.mean, self.deviation, self.count))
        own_variance, own_mean = map(float, torch.var_mean(values, correction=0))
        share, shift = len(values) / (count + len(values)), own_mean - mean
        variance = (1 - share) * (deviation**2 + share * shift**2) + share * own_variance
        self.mean[i] = mean + share * shift
        self.deviation[i] = variance**0.5
        self.count[i] = min(count + len(values), MOST_VALUES)
