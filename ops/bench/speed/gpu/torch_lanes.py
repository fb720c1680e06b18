"""PyTorch as a scorer with lanes: each is a stream, and a graph that holds its copies too."""

import statistics
import time
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..checkpoint import Floats
from ..driver import Timing
from ..torch_model import Form, Scores, Weights
from ..torch_scoring import TYPES
from ..workload import Traffic
from .replay import EAGER_RUNS, Replay, on_host

Request = list[NDArray[Any]]
TRIAL_REQUESTS = 50


def requests_of(traffic: Traffic, form: Form) -> list[Request]:
    """With row numbers of 32 bits, which halves what PyTorch has to copy."""
    inputs = (form.inputs(traffic, message) for message in range(len(traffic)))
    return [[numbers, *(each.astype(np.int32) for each in rows)] for numbers, *rows in inputs]


class Lane:
    def __init__(self, model: Scores, tables: list[Tensor], example: Request, device: str) -> None:
        self.model, self.tables = model, tables
        self.host = [on_host(torch.from_numpy(values), device) for values in example]
        self.inputs = [values.to(device, copy=True) for values in self.host]
        self.output = on_host(torch.zeros(len(example[-1])), device)
        self.buffers = [values.numpy() for values in self.host]
        self.scores: Floats = self.output.numpy()
        self.replay = Replay(self.work, device)
        for _ in range(EAGER_RUNS + 1):
            self.score(example)

    def work(self) -> None:
        for source, target in zip(self.host, self.inputs, strict=True):
            target.copy_(source, non_blocking=True)
        self.output.copy_(self.model(*self.inputs, *self.tables).flatten(), non_blocking=True)

    def start(self, request: Request) -> None:
        for buffer, values in zip(self.buffers, request, strict=True):
            np.copyto(buffer, values)
        self.replay.start()

    def finish(self) -> Floats:
        """The scores last until the next start."""
        self.replay.wait()
        return self.scores

    def score(self, request: Request) -> Floats:
        self.start(request)
        return self.finish()


class TorchLanes:
    """One thread feeds all lanes in turn. More would only wait for Python's lock."""

    def __init__(
        self, weights: Weights, traffic: Traffic, form: Form, precision: str, device: str
    ) -> None:
        kind = TYPES[precision]
        self.model = Scores(weights.checkpoint, form).to(device, kind)
        self.tables = [torch.from_numpy(table).to(device, kind) for table in weights.tables(form)]
        self.requests, self.rows = requests_of(traffic, form), traffic.shape.rows
        self.device, self.settings = device, f"{'graphs' if device == 'cuda' else 'eager'}, {form}"
        self.all_lanes: list[Lane] = []

    def lanes(self, count: int) -> list[Lane]:
        while len(self.all_lanes) < count:
            self.all_lanes.append(Lane(self.model, self.tables, self.requests[0], self.device))
        return self.all_lanes[:count]

    def run(self, messages: range, lane_count: int) -> tuple[Timing, Floats]:
        lanes, clock = self.lanes(lane_count), time.perf_counter
        scores = np.empty((len(messages), self.rows), np.float32)
        starts, ends = [], []
        for turn in range(len(messages) + lane_count):
            lane = lanes[turn % lane_count]
            if turn >= lane_count:
                scores[turn - lane_count] = lane.finish()
                ends.append(clock())
            if turn < len(messages):
                starts.append(clock())
                lane.start(self.requests[messages[turn]])
        median = statistics.median(end - start for start, end in zip(starts, ends, strict=True))
        return Timing(scores.size, ends[-1] - starts[0], median), scores.flatten()


def fastest_lanes(weights: Weights, traffic: Traffic, precision: str, device: str) -> TorchLanes:
    """Of the two ways to keep the wide weights. Any context is computed once."""
    forms = [Form(wide_apart, traffic.shape.context) for wide_apart in (True, False)]
    ways = [TorchLanes(weights, traffic, form, precision, device) for form in forms]
    trial = range(min(TRIAL_REQUESTS, len(traffic)))
    return min(ways, key=lambda way: way.run(trial, 1)[0].median_seconds)
