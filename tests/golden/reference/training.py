"""The training step. It takes every batch whole, since micro-batches must change nothing."""

import math

import torch
from torch import Tensor, nn

from . import Row, Settings
from .averaging import Average, Batch, Evidence
from .hashes import at
from .layers import Norm
from .model import Model
from .optimizers import Optimizer, rate_factor
from .weighing import Weighing

BATCH_PARTS = 2**20
LONGEST_RUNNING_MEMORY = 2**16


class Trainer:
    """Without `train.average`, a full batch's step is that of PyTorch's optimizers."""

    def __init__(self, model: Model, settings: Settings, step: int, pace: Settings) -> None:
        self.model, self.data, self.train = model, settings["data"], settings["train"]
        self.dense = Optimizer(self.train["optimizer"], model.dense_weights())
        self.lazy = Optimizer(self.train["embedding_optimizer"], model.row_weights())
        self.weighing = Weighing()
        self.evidence = Evidence(**{key: pace[key] for key in pace.keys() - {"unfilled"}})
        self.average = Average(model.dense_weights(), self.evidence)
        self.steps, self.clipped_steps = step, 0
        self.time: float = step - pace.get("unfilled", 0) / BATCH_PARTS  # in full batches

    def scores(self, rows: list[Row]) -> Tensor:
        with self.average.in_place_of_trained():
            return self.model.scores(rows)

    def weight_of(self, row: Row) -> float:
        weight = float(row[self.data["weight"]]) if "weight" in self.data else 1
        return weight if row["label"] == "1" else weight / self.data.get("negative_sample_rate", 1)

    def weigh(self, rows: list[Row]) -> Batch:
        counted = [self.weighing.count(row["label"] == "1", self.weight_of(row)) for row in rows]
        return Batch(
            labels=torch.tensor([float(row["label"]) for row in rows]),
            counted=torch.tensor(counted),
            unit_of_evidence=self.weighing.unit_of_evidence(),
            share=len(rows) / self.train["batch_size"],
        )

    def loss(self, rows: list[Row], batch: Batch) -> Tensor:
        self.model.network.train()
        logits = self.model.logits(rows, dropout_seed=at(self.train["seed"], self.steps))
        mean = nn.functional.binary_cross_entropy_with_logits(logits, batch.labels, batch.counted)
        return mean * batch.share

    def find_gradients(self, loss: Tensor) -> None:
        weights, scale = list(self.model.weights().values()), self.train.get("loss_scale", 1)
        scaled = torch.autograd.grad(loss * scale, weights, materialize_grads=True)
        for tensor, gradient in zip(weights, scaled, strict=True):
            tensor.grad = gradient / scale
        if limit := self.train.get("clip_norm"):
            self.clipped_steps += bool(nn.utils.clip_grad_norm_(weights, limit) > limit)

    def step_trained(self, rows: list[Row], batch: Batch, share_of_lr: float = 1) -> None:
        self.steps += 1
        self.time += batch.share
        self.find_gradients(self.loss(rows, batch))
        factor, tables = rate_factor(self.train, self.time), self.model.tables.values()
        self.dense.step(factor * share_of_lr, self.time, batch.share)
        idle_rows = {w: table.idle_rows(rows) for table in tables for w in table.parameters()}
        self.lazy.step_rows(factor, self.time, idle_rows)

    def match_running_statistics_to(self, rate: float, examples: int) -> None:
        for norm in self.model.network.modules():
            if isinstance(norm, Norm):
                groups = math.ceil(examples / norm.group)
                norm.memory = min(groups / rate if rate else math.inf, LONGEST_RUNNING_MEMORY)

    def step_averaged(self, rows: list[Row], batch: Batch) -> None:
        scores, seeks_base_rate = self.scores(rows), self.evidence.seeks_base_rate()
        if seeks_base_rate:
            self.average.shift_intercepts(self.evidence.follow_base_rate(batch))
        speed = self.evidence.speed(batch)
        self.match_running_statistics_to(1 - math.exp(-speed), len(rows))
        self.step_trained(rows, batch, self.evidence.share_of_lr(batch))
        if due := self.evidence.speed_due(speed):
            self.average.follow(1 - math.exp(-due))
            self.evidence.correct(self.evidence.expected(batch) * due / speed)
        if not seeks_base_rate:
            self.evidence.note(batch, scores)

    def step(self, rows: list[Row]) -> None:
        """Leaves each weight's gradient, after clipping, in its `grad`."""
        if self.train["average"]:
            self.step_averaged(rows, self.weigh(rows))
        else:
            self.step_trained(rows, self.weigh(rows))
            self.average.follow(1)
        self.model.network.numbers.take_in(rows)

    def saved_tensors(self) -> dict[str, Tensor]:
        weights = self.model.row_weights() | self.average.served() | self.average.leads()
        states = self.dense.saved_state() | self.lazy.saved_state()
        return weights | states | self.model.statistics()
