"""Training beside PyTorch on the same card, whose whole step is one graph."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from .. import training
from ..torch_training import TorchLearner
from ..workload import BATCH, DIM
from .plan import Finding, Headline, Plan
from .replay import Replay, on_host, prepare_torch

TIMES_PYTORCH = 3  # the target


class GraphLearner(TorchLearner):
    """A graph allows neither sparse tensors nor `unique`, whose shapes vary. So a row's gradients
    are added up in a table of zeros, and each use of the row then writes the same new values."""

    settings = "fused Adam, and Adagrad, in one graph on a card"
    sparse = False

    def prepare(self) -> None:
        self.totals = torch.zeros_like(self.table)
        self.host = [on_host(torch.from_numpy(array), self.device) for array in self.arrays(0)]
        self.inputs = [values.to(self.device, copy=True) for values in self.host]
        self.logits = torch.zeros_like(self.inputs[-1])
        self.replay = Replay(self.work, self.device)

    def forward(self, numbers: Tensor, rows: Tensor, table: Tensor) -> Tensor:
        """The table has a row for each use already, so no lookup needs a gradient."""
        found = table.unflatten(0, rows.shape)
        logits = self.network.deepfm(numbers, (found[..., :DIM],), (found[..., DIM:],))
        return logits + self.network.wide_bias

    def step(self, numbers: Tensor, rows: Tensor, labels: Tensor) -> Tensor:
        uses = rows.flatten()
        values = self.table.index_select(0, uses).requires_grad_()
        logits = self.step_dense(numbers, rows, values, labels)
        with torch.no_grad():
            gradients = self.totals.index_add_(0, uses, values.grad).index_select(0, uses)
            self.totals.index_fill_(0, uses, 0)
            self.update_rows(uses, values, gradients)
        return logits

    def work(self) -> None:
        for source, target in zip(self.host, self.inputs, strict=True):
            target.copy_(source, non_blocking=True)
        self.logits.copy_(self.step(*self.inputs))

    def timed_step(self, message: int) -> tuple[float, Tensor]:
        for buffer, array in zip(self.host, self.arrays(message), strict=True):
            np.copyto(buffer.numpy(), array)
        start = time.perf_counter()
        self.replay.start()
        self.replay.wait()
        return time.perf_counter() - start, self.logits.clone()


def run(plan: Plan) -> Iterator[Finding]:
    prepare_torch(plan.device.torch)
    ways = [partial(GraphLearner, device=plan.device.torch)]
    setup = training.Setup(plan.sizes.deepfm, plan.device.clickd, [1], ways)
    for rows in plan.sizes.batches:
        shape = replace(BATCH, name=f"batch{rows}", title=f"batch of {rows:,}", rows=rows)
        report, title = training.measure(plan.workshop, shape, setup), f"Training, {shape.title}"
        steps, in_all = (
            report.figures["ratios"][key][training.BEST_TO_BEST]
            for key in ("steps", "with_commits")
        )
        headlines = [
            Headline(f"{title}: times PyTorch's best", steps, TIMES_PYTORCH),
            Headline(f"{title}: the same, with clickd's commits", in_all),
        ]
        yield Finding(title, report, headlines)
