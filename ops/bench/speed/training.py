"""Training the reference model beside PyTorch: the same start, and the same batches in order."""

import os
import statistics
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from .checkpoint import Floats
from .driver import Driver, Timing, cache_for
from .report import Report, rate, table, verdict
from .torch_model import Weights
from .torch_training import LEARNERS, TorchLearner
from .workload import BATCH, REFERENCE, Model, Shape, Traffic
from .workshop import Workshop, log, pinned

PRECISIONS = ["fp32", "bf16"]
CHECKED_STEPS = 10  # before the rounds, and again after them
TRIAL_STEPS = 4
ROWS_IN_A_ROUND = 40 * 256
BEST_TO_BEST = "clickd's best to PyTorch's best"

# Of mean loss, from PyTorch's in fp32. Training amplifies rounding, so the last steps differ most.
FIRST_TOLERANCES, LAST_TOLERANCE = {"fp32": 5e-4, "bf16": 5e-3}, 5e-3

METHOD = """{model}, {rows:,} rows, {shape}. In each precision, the contenders take turns
for {rounds} rounds of {steps} steps. "Steps" is the median round's median step. "With commits"
is all examples over all time, with clickd's commits to its store when due and one at the end,
each waited for; PyTorch keeps nothing on disk. clickd is timed from columns, and is not asked for
scores. PyTorch is given row numbers and logarithms. The losses are of {checked} steps before the
rounds, and as many after."""


class Learner(Protocol):
    def scores(self, messages: range) -> Floats: ...

    def learn(self, messages: range) -> Timing: ...

    def commit_seconds(self) -> float: ...


@dataclass
class ClickdLearner:
    driver: Driver
    file: Path

    def scores(self, messages: range) -> Floats:
        return self.driver.with_scores("learn", self.file, messages.start, len(messages))[1]

    def learn(self, messages: range) -> Timing:
        return self.driver.ask("learn", self.file, messages.start, len(messages))

    def commit_seconds(self) -> float:
        return self.driver.ask("commit").commit_seconds


@dataclass
class Entry:
    program: str
    precision: str
    threads: int
    settings: str
    rounds: list[Timing] = field(default_factory=list)
    last_commit: float = 0
    losses: list[float] = field(default_factory=list)

    @property
    def title(self) -> str:
        return f"{self.program} {self.precision}{', 2 threads' if self.threads == 2 else ''}"

    def check(self, learner: Learner, traffic: Traffic, messages: range) -> None:
        scores = learner.scores(messages).astype(np.float64)
        labels = traffic.labels[messages].flatten()
        self.losses.append(float(-np.log(np.where(labels > 0, scores, 1 - scores)).mean()))

    def figures(self, batch: int) -> dict[str, Any]:
        rates = [batch / each.median_seconds for each in self.rounds]
        committing = self.last_commit + sum(each.commit_seconds for each in self.rounds)
        seconds = committing + sum(each.seconds for each in self.rounds)
        return {
            "steps": statistics.median(rates),
            "with_commits": sum(each.rows for each in self.rounds) / seconds,
            "commit_seconds": committing,
            "rounds": rates,
            "losses": self.losses,
            "settings": self.settings,
        }


Way = Callable[[Weights, Traffic, str], TorchLearner]  # with a precision


@dataclass(frozen=True)
class Setup:
    model: Model
    device: str  # clickd's
    thread_counts: list[int]
    ways: Sequence[Way]  # of which PyTorch takes the fastest


def fastest_way(
    workshop: Workshop, weights: Weights, traffic: Traffic, precision: str, ways: Sequence[Way]
) -> Way:
    """By each one's best of several short turns, so that noise cannot pick the slower."""
    if len(ways) == 1:
        return ways[0]
    learners = {way: way(weights, traffic, precision) for way in ways}
    with workshop.timing():
        turns = [
            (learner.learn(range(first, first + TRIAL_STEPS)).median_seconds, way)
            for first in range(0, 2 * CHECKED_STEPS, TRIAL_STEPS)
            for way, learner in learners.items()
        ]
    return min(turns, key=lambda turn: turn[0])[1]


Heat = list[tuple[Entry, Learner]]


def compete(workshop: Workshop, heat: Heat, traffic: Traffic) -> None:
    end = len(traffic) - CHECKED_STEPS
    steps = (end - CHECKED_STEPS) // workshop.rounds
    for entry, learner in heat:
        entry.check(learner, traffic, range(CHECKED_STEPS))
    os.sync()  # or commits would wait for the pages that loading left to be written
    for first in range(CHECKED_STEPS, end, steps):
        with workshop.timing():
            for entry, learner in heat:
                entry.rounds.append(learner.learn(range(first, first + steps)))
    with workshop.timing():
        for entry, learner in heat:
            entry.last_commit = learner.commit_seconds()
    for entry, learner in heat:
        entry.check(learner, traffic, range(end, len(traffic)))


@dataclass(frozen=True)
class Course:
    workshop: Workshop
    weights: Weights
    traffic: Traffic
    file: Path
    setup: Setup

    def start_driver(self, precision: str, threads: int) -> Driver:
        checkpoint = self.weights.checkpoint
        return Driver(
            self.workshop.driver,
            checkpoint.path,
            cache_for(checkpoint.rows),
            f"runtime.device={self.setup.device}",
            f"runtime.threads={threads}",
            f"train.batch_size={self.traffic.shape.rows}",
            f"train.precision={precision}",
            f"runtime.precision={'bf16' if precision == 'bf16' else 'fp32'}",
        )

    def run(self, precision: str) -> list[Entry]:
        """One precision at a time: each learner has its own tables, and all would crowd the stores
        out of memory."""
        heat: Heat = []
        with pinned(self.workshop.cores[0]):
            way = fastest_way(self.workshop, self.weights, self.traffic, precision, self.setup.ways)
        with ExitStack() as stack:
            drivers = {
                n: stack.enter_context(self.start_driver(precision, n))
                for n in self.setup.thread_counts
            }
            for threads, driver in drivers.items():
                driver.pin(self.workshop.cores[:threads])
                entry = Entry("clickd", precision, threads, driver.about["description"])
                heat.append((entry, ClickdLearner(driver, self.file)))
            with pinned(self.workshop.cores[0]):
                peer = way(self.weights, self.traffic, precision)
                heat.append((Entry("PyTorch", precision, 1, peer.settings), peer))
                compete(self.workshop, heat, self.traffic)
        return [entry for entry, _ in heat]


def failures(entries: list[Entry]) -> list[str]:
    reference = next(entry for entry in entries if entry.title == "PyTorch fp32")
    return [
        f"training: {entry.title} has the losses {entry.losses}, and PyTorch {reference.losses}"
        for entry in entries
        if not abs(entry.losses[0] - reference.losses[0]) <= FIRST_TOLERANCES[entry.precision]
        or not abs(entry.losses[1] - reference.losses[1]) <= LAST_TOLERANCE
    ]


def ratios(figures: dict[str, dict[str, Any]], key: str) -> dict[str, float]:
    ours = {name: figures[f"clickd {name}"][key] for name in PRECISIONS}
    theirs = max(figures[f"PyTorch {name}"][key] for name in PRECISIONS)
    return {BEST_TO_BEST: max(ours.values()) / theirs} | {
        f"two threads to one, {name}": two[key] / ours[name]
        for name in PRECISIONS
        if (two := figures.get(f"clickd {name}, 2 threads"))
    }


def report(entries: list[Entry], batch: int, method: str, has_targets: bool) -> Report:
    figures = {entry.title: entry.figures(batch) for entry in entries}
    found = {key: ratios(figures, key) for key in ("steps", "with_commits")}

    def cell(name: str, ratio: float) -> str:
        return verdict(ratio, 2) if has_targets and "PyTorch" in name else f"{ratio:.2f}"

    def line(title: str, own: dict[str, Any]) -> list[str]:
        spread = f"{rate(min(own['rounds']))} to {rate(max(own['rounds']))}"
        losses = ", ".join(f"{loss:.4f}" for loss in own["losses"])
        return [
            title,
            rate(own["steps"]),
            spread,
            rate(own["with_commits"]),
            losses,
            own["settings"],
        ]

    header = ["Examples a second", "Steps", "Rounds", "With commits", "Losses", "Settings"]
    rates = table(header, [line(title, own) for title, own in figures.items()])
    lines = [
        [name, *(cell(name, each[name]) for each in found.values())] for name in found["steps"]
    ]
    text = "\n\n".join([method, rates, table(["Ratio", "Steps", "With commits"], lines)])
    return Report(text, {"contenders": figures, "ratios": found}, failures(entries))


def measure(workshop: Workshop, shape: Shape, setup: Setup) -> Report:
    checkpoint, steps = workshop.checkpoint(setup.model), max(ROWS_IN_A_ROUND // shape.rows, 5)
    traffic, file = workshop.traffic(checkpoint, shape, steps * workshop.rounds + 2 * CHECKED_STEPS)
    log(f"training: {shape.title}")
    torch.set_num_threads(1)
    course = Course(workshop, Weights(checkpoint), traffic, file, setup)
    entries = [entry for name in PRECISIONS for entry in course.run(name)]
    facts = {"rows": checkpoint.rows, "rounds": workshop.rounds, "checked": CHECKED_STEPS}
    method = METHOD.format(model=setup.model.title, shape=shape.title, steps=steps, **facts)
    return report(entries, shape.rows, method, has_targets=shape == BATCH)


def run(workshop: Workshop) -> Report:
    found = measure(
        workshop, BATCH, Setup(REFERENCE, "cpu", [1, 2][: len(workshop.cores)], LEARNERS)
    )
    found.markdown = f"## Training\n\n{found.markdown}"
    return found
