"""clickd and its peers behind one face, so that all are timed and checked alike."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .checkpoint import Floats
from .driver import Driver
from .torch_model import Form
from .workload import Traffic


class Scorer(Protocol):
    def scores(self, messages: range) -> Floats: ...

    def median_seconds(self, messages: range) -> float: ...


@dataclass
class Contender:
    program: str
    asked: str  # a precision
    ran: str  # the one that its products really have
    settings: str
    scorer: Scorer

    @property
    def title(self) -> str:
        note = "" if self.asked == self.ran else f" (asked for {self.asked})"
        return f"{self.program} {self.ran}{note}"


@dataclass
class ClickdScorer:
    driver: Driver
    file: Path
    hits: int = 0
    lookups: int = 0

    def scores(self, messages: range) -> Floats:
        return self.driver.with_scores("score", self.file, messages.start, len(messages))[1]

    def median_seconds(self, messages: range) -> float:
        timing = self.driver.ask("score", self.file, messages.start, len(messages))
        self.hits += timing.hits
        self.lookups += timing.hits + timing.misses
        return timing.median_seconds


@dataclass
class PeerScorer:
    """Only `call` is timed. It finds its inputs in `buffers`, and leaves scores for `result`."""

    traffic: Traffic
    form: Form
    buffers: list[NDArray[Any]]
    call: Callable[[], Any]
    result: Callable[[Any], Floats]  # of what `call` returned

    def fill(self, message: int) -> None:
        for buffer, values in zip(
            self.buffers, self.form.inputs(self.traffic, message), strict=True
        ):
            np.copyto(buffer, values)

    def scores(self, messages: range) -> Floats:
        found = []
        for message in messages:
            self.fill(message)
            found.append(self.result(self.call()).flatten())
        return np.concatenate(found)

    def median_seconds(self, messages: range) -> float:
        each, call, clock = [], self.call, time.perf_counter
        for message in messages:
            self.fill(message)
            start = clock()
            call()
            each.append(clock() - start)
        return statistics.median(each)
