"""The state that clickd's optimizers keep beside each weight."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from clickd.checkpoint._settings import STATES, Settings

Array = NDArray[Any]
Tensors = dict[str, Array]


@dataclass(frozen=True)
class Optimizer:
    """The keys that an optimizer's state depends on. All but the first two are FTRL's."""

    type: str
    initial_accumulator: float
    lr: float = 0.05
    beta: float = 0.01
    l1: float = 0.0
    l2: float = 0.0

    @classmethod
    def of(cls, given: Settings) -> Self:
        return cls(**{f.name: given[f.name] for f in fields(cls) if f.name in given})

    @property
    def states(self) -> tuple[str, ...]:
        return STATES[self.type]

    def starting(self, name: str, weights: Array) -> Tensors:
        """The weights, with the state of weights that were never trained."""
        start = self.initial_accumulator if self.type == "adagrad" else 0
        tensors = {f"{name}.{s}": np.full(weights.shape, start, np.float32) for s in self.states}
        tensors[name] = np.zeros_like(weights)
        self.set_weights(tensors, name, weights)
        return tensors

    def set_weights(self, tensors: Tensors, name: str, weights: Array) -> None:
        """FTRL works a weight out from its state, so its next step would undo a change alone."""
        if self.type == "ftrl":
            divisor = self.beta + np.sqrt(tensors[f"{name}.sum"]) + self.lr * self.l2
            linear = -weights * divisor - np.sign(weights) * (self.lr * self.l1)
            kept = weights == tensors[name]
            tensors[f"{name}.linear"] = np.where(kept, tensors[f"{name}.linear"], linear)
        tensors[name] = weights
