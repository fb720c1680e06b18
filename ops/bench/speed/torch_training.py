"""PyTorch as a trainer: fused Adam for the dense weights, and sparse Adagrad for the rows."""

import statistics
import time
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from .checkpoint import Floats
from .driver import Timing
from .torch_model import Form, Network, Weights
from .torch_scoring import TYPES
from .workload import Traffic


class TorchLearner:
    """With torch.optim.Adagrad, on an embedding's sparse gradient."""

    settings = "fused Adam, optim.Adagrad"
    sparse = True

    def __init__(
        self, weights: Weights, traffic: Traffic, precision: str, device: str = "cpu"
    ) -> None:
        train = weights.checkpoint.settings["train"]
        dense, self.adagrad = train["optimizer"], train["embedding_optimizer"]
        self.traffic, self.precision, self.device = traffic, precision, device
        self.network = Network(weights.checkpoint, Form(), self.sparse).to(device)
        self.adam = torch.optim.Adam(
            self.network.parameters(),
            lr=dense["lr"],
            betas=(dense["beta1"], dense["beta2"]),
            eps=dense["epsilon"],
            fused=True,
            capturable=device == "cuda",
        )
        # numpy asks for huge pages, as clickd does, and PyTorch would not.
        table = weights.together[0]
        self.table = torch.from_numpy(table.copy()).to(device)
        sums = np.full_like(table, self.adagrad["initial_accumulator"])
        self.sums = torch.from_numpy(sums).to(device)
        self.prepare()

    def prepare(self) -> None:
        torch.sparse.check_sparse_tensor_invariants.disable()
        self.optimizer = torch.optim.Adagrad(
            [self.table.requires_grad_()], lr=self.adagrad["lr"], eps=self.adagrad["epsilon"]
        )
        self.optimizer.state[self.table]["sum"] = self.sums

    def forward(self, numbers: Tensor, rows: Tensor, table: Tensor) -> Tensor:
        return self.network(numbers, rows, table)

    def step_dense(self, numbers: Tensor, rows: Tensor, table: Tensor, labels: Tensor) -> Tensor:
        # A graph cannot use autocast's cache, and no weight is used twice.
        in_bf16 = self.precision == "bf16"
        with torch.autocast(self.device, TYPES["bf16"], enabled=in_bf16, cache_enabled=False):
            logits = self.forward(numbers, rows, table).flatten()
        functional.binary_cross_entropy_with_logits(logits.float(), labels).backward()
        self.adam.step()
        self.adam.zero_grad()
        return logits.detach()

    def step(self, numbers: Tensor, rows: Tensor, labels: Tensor) -> Tensor:
        logits = self.step_dense(numbers, rows, self.table, labels)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return logits

    def update_rows(self, rows: Tensor, values: Tensor, gradients: Tensor) -> None:
        """Adagrad, for a learner that has no optimizer for its rows. It changes `values` too."""
        sums = self.sums.index_select(0, rows).addcmul_(gradients, gradients)
        self.sums.index_copy_(0, rows, sums)
        scale = sums.sqrt_().add_(self.adagrad["epsilon"])
        self.table.index_copy_(
            0, rows, values.addcdiv_(gradients, scale, value=-self.adagrad["lr"])
        )

    def arrays(self, message: int) -> list[NDArray[Any]]:
        return [*Form().inputs(self.traffic, message), self.traffic.labels[message]]

    def timed_step(self, message: int) -> tuple[float, Tensor]:
        inputs = [torch.from_numpy(array) for array in self.arrays(message)]
        start = time.perf_counter()
        logits = self.step(*inputs)
        return time.perf_counter() - start, logits

    def scores(self, messages: range) -> Floats:
        logits = torch.cat([self.timed_step(message)[1] for message in messages])
        values: Floats = torch.sigmoid(logits.float()).cpu().numpy()
        return values

    def learn(self, messages: range) -> Timing:
        each = [self.timed_step(message)[0] for message in messages]
        return Timing(len(each) * self.traffic.shape.rows, sum(each), statistics.median(each))

    def commit_seconds(self) -> float:
        """It keeps nothing on disk."""
        return 0


class DistinctRowsLearner(TorchLearner):
    """The same arithmetic on a batch's distinct rows, which spares it the sparse tensors."""

    settings = "fused Adam, Adagrad on distinct rows"
    sparse = False

    def prepare(self) -> None:
        pass

    def step(self, numbers: Tensor, rows: Tensor, labels: Tensor) -> Tensor:
        distinct, places = torch.unique(rows, return_inverse=True)
        values = self.table.index_select(0, distinct).requires_grad_()
        logits = self.step_dense(numbers, places, values, labels)
        with torch.no_grad():
            self.update_rows(distinct, values, values.grad)
        return logits


LEARNERS = [TorchLearner, DistinctRowsLearner]
