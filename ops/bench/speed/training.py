"""Training the reference model beside PyTorch: the same start, and the same batches in order."""

import statistics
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
from .workload import BATCH, REFERENCE, Shape, Traffic
from .workshop import Workshop, log, pinned

PRECISIONS = ["fp32", "bf16"]
CHECKED_STEPS = 10  # before the rounds, and again after them
ROWS_IN_A_ROUND = 40 * 256

# Of mean loss, from PyTorch's in fp32. Training amplifies rounding, so the last steps differ most.
FIRST_TOLERANCES, LAST_TOLERANCE = {"fp32": 5e-4, "bf16": 5e-3}, 5e-3

METHOD = """{model}, {rows:,} rows, {shape}, {rounds} rounds of {steps} steps in turn. "Steps" is
the median round's median step. "With commits" is all examples over all time, with clickd's commits
to its store when due and one at the end, on the same cores; PyTorch keeps nothing on disk. clickd
is timed from columns, and is not asked for scores. PyTorch is given row numbers and logarithms.
The losses are of {checked} steps before the rounds, and as many after."""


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
    learner: Learner
    rounds: list[Timing] = field(default_factory=list)
    last_commit: float = 0
    losses: list[float] = field(default_factory=list)

    @property
    def title(self) -> str:
        return f"{self.program} {self.precision}{', 2 threads' if self.threads == 2 else ''}"

    def check(self, traffic: Traffic, messages: range) -> None:
        scores = self.learner.scores(messages).astype(np.float64)
        labels = traffic.labels[messages].flatten()
        self.losses.append(float(-np.log(np.where(labels > 0, scores, 1 - scores)).mean()))

    def figures(self, batch: int) -> dict[str, Any]:
        rates = [batch / each.median_seconds for each in self.rounds]
        seconds = self.last_commit + sum(each.seconds + each.commit_seconds for each in self.rounds)
        return {
            "steps": statistics.median(rates),
            "with_commits": sum(each.rows for each in self.rounds) / seconds,
            "rounds": rates,
            "losses": self.losses,
            "settings": self.settings,
        }


def fastest_way(
    workshop: Workshop, weights: Weights, traffic: Traffic, device: str
) -> type[TorchLearner]:
    def seconds(way: type[TorchLearner]) -> float:
        learner = way(weights, traffic, "fp32", device)
        with workshop.timing():
            return learner.learn(range(2 * CHECKED_STEPS)).median_seconds

    return min(LEARNERS, key=seconds)


def compete(workshop: Workshop, entries: list[Entry], traffic: Traffic, steps: int) -> None:
    end = len(traffic) - CHECKED_STEPS
    for entry in entries:
        entry.check(traffic, range(CHECKED_STEPS))
    for first in range(CHECKED_STEPS, end, steps):
        with workshop.timing():
            for entry in entries:
                entry.rounds.append(entry.learner.learn(range(first, first + steps)))
    with workshop.timing():
        for entry in entries:
            entry.last_commit = entry.learner.commit_seconds()
    for entry in entries:
        entry.check(traffic, range(end, len(traffic)))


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
    return {"clickd's best to PyTorch's best": max(ours.values()) / theirs} | {
        f"two threads to one, {name}": two[key] / ours[name]
        for name in PRECISIONS
        if (two := figures.get(f"clickd {name}, 2 threads"))
    }


def report(entries: list[Entry], batch: int, method: str, has_targets: bool) -> Report:
    figures = {entry.title: entry.figures(batch) for entry in entries}
    found = {key: ratios(figures, key) for key in ("steps", "with_commits")}

    def cell(name: str, ratio: float) -> str:
        return verdict(ratio, 1.6 if "threads" in name else 2.5) if has_targets else f"{ratio:.2f}"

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


def measure(workshop: Workshop, shape: Shape, device: str, thread_counts: list[int]) -> Report:
    checkpoint, steps = workshop.checkpoint(REFERENCE), max(ROWS_IN_A_ROUND // shape.rows, 5)
    traffic, file = workshop.traffic(checkpoint, shape, steps * workshop.rounds + 2 * CHECKED_STEPS)
    common = [
        cache_for(checkpoint.rows),
        f"runtime.device={device}",
        f"train.batch_size={shape.rows}",
    ]
    log(f"training: {shape.title}")
    with ExitStack() as stack:
        drivers, entries = {}, []
        for name, threads in ((name, threads) for threads in thread_counts for name in PRECISIONS):
            settings = [*common, f"train.precision={name}", f"runtime.threads={threads}"]
            driver = Driver(workshop.driver, checkpoint.path, *settings)
            drivers[name, threads] = stack.enter_context(driver)
        for (name, threads), driver in drivers.items():
            driver.pin(workshop.cores[:threads])
            description = driver.about["description"]
            entries.append(Entry("clickd", name, threads, description, ClickdLearner(driver, file)))
        stack.enter_context(pinned(workshop.cores[0]))
        torch.set_num_threads(1)
        weights = Weights(checkpoint)
        way = fastest_way(workshop, weights, traffic, device)
        for name in PRECISIONS:
            entries.append(
                Entry("PyTorch", name, 1, way.settings, way(weights, traffic, name, device))
            )
        compete(workshop, entries, traffic, steps)
    facts = {"rows": checkpoint.rows, "rounds": workshop.rounds, "checked": CHECKED_STEPS}
    method = METHOD.format(model=REFERENCE.title, shape=shape.title, steps=steps, **facts)
    return report(entries, shape.rows, method, has_targets=shape == BATCH and device == "cpu")


def run(workshop: Workshop) -> Report:
    found = measure(workshop, BATCH, "cpu", [1, 2][: len(workshop.cores)])
    found.markdown = f"## Training\n\n{found.markdown}"
    return found
