"""Trains the PyTorch peers, in file order."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from .data_sets import DataSet, Row, bucket, signed_log
from .measures import Floats, Trials
from .torch_models import NO_ID, History, WideDeep

# The batch size, and the rows' rates. KuaiRand is too long for many.
GRIDS = {
    "criteo": (64, (0.02, 0.035, 0.05)),
    "avazu": (64, (0.02, 0.035, 0.05)),
    "kuairand": (128, (0.03, 0.06)),
}
HISTORY_LENGTH, LIST_LENGTH = 20, 3


class Examples(NamedTuple):
    labels: Tensor
    ids: Tensor
    extras: Tensor  # the numbers, or the histories

    def batches(self, size: int) -> Iterable[tuple[Tensor, ...]]:
        return zip(*(column.split(size) for column in self), strict=True)


Files = dict[Path, Examples]


class Encoder:
    """Gives each feature's each value, a missing one too, a row of one table."""

    def __init__(self, data: DataSet, buckets: bool = False) -> None:
        self.data = data
        self.bucketed = data.numbers if buckets else ()
        self.places: dict[tuple[str, str], int] = {}

    def rows(self) -> int:
        return len(self.places) + 1

    def place(self, name: str, value: str) -> int:
        return self.places.setdefault((name, value), len(self.places) + 1)

    def padded(self, name: str, values: list[str], length: int) -> list[int]:
        places = [self.place(name, value) for value in values[-length:] if value]
        return places + [NO_ID] * (length - len(places))

    def ids(self, row: Row) -> list[int]:
        places = [self.place(name, row[name]) for name in self.data.ids]
        places += [self.place(name, bucket(row[name])) for name in self.bucketed]
        if self.data.id_list:
            places += self.padded(self.data.id_list, self.data.listed_ids(row), LIST_LENGTH)
        return places

    def numbers(self, row: Row) -> list[float]:
        return [signed_log(row[name]) for name in self.data.numbers]

    def histories(self, row: Row) -> list[list[int]]:
        return [
            self.padded(name, row[f"{name}_history"].split("|"), HISTORY_LENGTH)
            for name in self.data.ids
        ]

    def encode(self, rows: list[Row], extras: Callable[[Row], object]) -> Examples:
        return Examples(
            torch.tensor([float(row[self.data.label]) for row in rows]),
            torch.tensor([self.ids(row) for row in rows]),
            torch.tensor([extras(row) for row in rows]),
        )

    def encode_files(self, extras: Callable[[Row], object]) -> Files:
        paths = dict.fromkeys([*self.data.pieces, self.data.test])
        return {path: self.encode(self.data.read(path), extras) for path in paths if path}


class Learner:
    def __init__(
        self,
        model: nn.Module,
        row_optimizer: Callable[[list[nn.Parameter]], torch.optim.Optimizer],
        batch_size: int,
    ) -> None:
        tables = [part.weight for part in model.modules() if isinstance(part, nn.Embedding)]
        dense = [weight for weight in model.parameters() if all(weight is not t for t in tables)]
        self.model, self.batch_size = model, batch_size
        self.optimizers = [torch.optim.Adam(dense, lr=0.001), row_optimizer(tables)]

    def learn(self, examples: Examples) -> Floats:
        """Returns each example's score from before it was learned."""
        scores = []
        for labels, *inputs in examples.batches(self.batch_size):
            logits = self.model(*inputs)
            scores.append(logits.detach().sigmoid())
            self.model.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(logits, labels).backward()
            for optimizer in self.optimizers:
                optimizer.step()
        return np.array(torch.cat(scores).tolist())

    def score(self, examples: Examples) -> Floats:
        with torch.no_grad():
            scores = [self.model(*inputs).sigmoid() for _, *inputs in examples.batches(1024)]
        return np.array(torch.cat(scores).tolist())

    def scores_at_stops(self, data: DataSet, files: Files) -> list[Floats]:
        stops = []
        for piece in data.pieces:
            before_learning = self.learn(files[piece])
            stops.append(self.score(files[data.test]) if data.test else before_learning)
        return stops


def set_up_torch() -> None:
    torch.sparse.check_sparse_tensor_invariants.disable()  # the default, but for a warning
    torch.set_num_threads(1)
    torch.manual_seed(1)


def centre_numbers(data: DataSet, files: Files) -> None:
    means = files[data.pieces[0]].extras.mean(0)
    for examples in files.values():
        examples.extras.sub_(means)


def run_wide_deep(data: DataSet, pairs: bool, buckets: bool) -> Trials:
    set_up_torch()
    encoder = Encoder(data, buckets)
    files = encoder.encode_files(encoder.numbers)
    centre_numbers(data, files)
    ids, (batch_size, rates) = len(data.ids + encoder.bucketed), GRIDS[data.name]
    found = {}
    for rate in rates:
        set_up_torch()
        model = WideDeep(encoder.rows(), ids, bool(data.id_list), len(data.numbers), pairs)
        adagrad = partial(torch.optim.Adagrad, lr=rate, initial_accumulator_value=1e-4)
        learner = Learner(model, adagrad, batch_size)
        found[f"Adagrad at {rate}"] = learner.scores_at_stops(data, files)
    return found


def run_history(data: DataSet, attend: bool) -> Trials:
    set_up_torch()
    encoder = Encoder(data)
    files = encoder.encode_files(encoder.histories)
    model = History(encoder.rows(), len(data.ids), attend)
    learner = Learner(model, partial(torch.optim.SparseAdam, lr=0.003), batch_size=256)
    return {"lazy Adam at 0.003": learner.scores_at_stops(data, files)}
