"""Scoring beside PyTorch on the same card: the latency of one lane, and the rate of all."""

import statistics
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ..checkpoint import Floats
from ..driver import Driver, Timing, cache_for
from ..race import TOLERANCES
from ..report import Report, rate, table
from ..torch_model import Weights
from ..torch_scoring import reference_scores
from ..workload import Model, Shape, Traffic
from ..workshop import log
from .plan import PRECISIONS, Finding, Headline, Plan
from .replay import prepare_torch
from .torch_lanes import fastest_lanes

MOST_LANES = 8
CHECKED_REQUESTS = 2 * MOST_LANES
CANDIDATES_A_SECOND, DLRM_MICROSECONDS, TIMES_PYTORCH = 10_000_000, 150, 3  # the targets

METHOD = """{rows:,} rows, kept on the device. A request is timed from host memory to host memory:
for clickd from columns, and for PyTorch from ready row numbers and logarithms. A figure is the
median of {rounds} rounds, taken in turn. In each, {lanes} lanes share the same {count:,} requests.
Scores are held to PyTorch's in fp32 on the CPU."""


class Lanes(Protocol):
    settings: str

    def run(self, messages: range, lane_count: int) -> tuple[Timing, Floats]: ...


@dataclass
class ClickdLanes:
    driver: Driver
    file: Path
    settings: str

    def run(self, messages: range, lane_count: int) -> tuple[Timing, Floats]:
        self.driver.ask("lanes", lane_count)
        return self.driver.with_scores("score", self.file, messages.start, len(messages))


@dataclass
class Entry:
    program: str
    precision: str
    lanes: Lanes
    difference: float = 0  # the largest, from the reference's scores
    misses: float = 0  # ids of a request that were not on the device, on average
    latencies: list[float] = field(default_factory=list)  # by round, in microseconds
    rates: list[float] = field(default_factory=list)  # candidates a second

    @property
    def title(self) -> str:
        return f"{self.program} {self.precision}"

    @property
    def latency(self) -> float:
        return statistics.median(self.latencies)

    @property
    def rate(self) -> float:
        return statistics.median(self.rates)

    def figures(self) -> dict[str, Any]:
        rounds = {"microseconds": self.latencies, "candidates_per_second": self.rates}
        checks = {"misses_per_request": self.misses, "largest_difference": self.difference}
        return rounds | checks | {"settings": self.lanes.settings}

    def line(self) -> list[str]:
        figures = rate(self.latency), rate(self.rate), f"{self.misses:.2g}"
        return [self.title, *figures, f"{self.difference:.0e}", self.lanes.settings]


def lane_count(plan: Plan) -> int:
    return min(len(plan.workshop.cores), MOST_LANES)


def compete(plan: Plan, entries: list[Entry], weights: Weights, traffic: Traffic) -> None:
    everything, lanes, rounds = range(len(traffic)), lane_count(plan), plan.workshop.rounds
    checked, share = everything[:CHECKED_REQUESTS], max(len(traffic) // rounds, 1)
    expected = reference_scores(weights, traffic, checked)
    for entry in entries:
        entry.lanes.run(everything, lanes)  # so that clickd's cache holds these very rows
        entry.difference = float(np.abs(entry.lanes.run(checked, lanes)[1] - expected).max())
    with plan.workshop.timing():
        for number in range(rounds):
            own = everything[number * share % len(traffic) :][:share]
            for entry in entries:
                entry.latencies.append(1e6 * entry.lanes.run(own, 1)[0].median_seconds)
                timing = entry.lanes.run(everything, lanes)[0]
                entry.rates.append(timing.rows / timing.seconds)
                entry.misses += timing.misses / len(traffic) / rounds


def report(plan: Plan, entries: list[Entry], title: str, count: int) -> Report:
    header = ["", "µs a request, one lane", "Candidates a second, all lanes", "Misses a request"]
    header += ["Scores off by", "Settings"]
    facts = {"rows": plan.workshop.rows, "rounds": plan.workshop.rounds, "lanes": lane_count(plan)}
    text = f"{METHOD.format(count=count, **facts)}\n\n{table(header, map(Entry.line, entries))}"
    failures = [
        f"{title}: a score of {entry.title} is off by {entry.difference:.2g}"
        for entry in entries
        if not entry.difference <= TOLERANCES[entry.precision]
    ]
    return Report(text, {entry.title: entry.figures() for entry in entries}, failures)


def headlines(entries: list[Entry], title: str, by_latency: bool) -> list[Headline]:
    ours, theirs = ([e for e in entries if e.program == name] for name in ("clickd", "PyTorch"))
    if by_latency:
        own, other = (min(entry.latency for entry in side) for side in (ours, theirs))
        figure, ratio = Headline(f"{title}: µs", own, at_most=DLRM_MICROSECONDS), other / own
    else:
        own, other = (max(entry.rate for entry in side) for side in (ours, theirs))
        figure = Headline(f"{title}: candidates a second, all lanes", own, CANDIDATES_A_SECOND)
        ratio = own / other
    return [figure, Headline(f"{title}: times PyTorch's best", ratio, TIMES_PYTORCH)]


def race(plan: Plan, model: Model, sizes: tuple[int, ...], by_latency: bool) -> Iterator[Finding]:
    workshop = plan.workshop
    checkpoint = workshop.checkpoint(model)
    store, weights = workshop.store(checkpoint), Weights(checkpoint)
    with ExitStack() as stack:

        def start(precision: str) -> Driver:
            settings = f"runtime.device={plan.device.clickd}", f"runtime.precision={precision}"
            driver = Driver(workshop.driver, store, cache_for(checkpoint.rows), *settings)
            return stack.enter_context(driver)

        drivers = {precision: start(precision) for precision in PRECISIONS}
        for rows in sizes:
            title = f"{model.title}, {rows:,} candidates"
            log(f"scoring: {title}")
            count = plan.sizes.candidates // rows
            traffic, file = workshop.traffic(checkpoint, Shape(str(rows), title, rows), count)
            entries = []
            for name, driver in drivers.items():
                driver.wait_until_ready()
                ours = ClickdLanes(driver, file, driver.about["description"])
                theirs = fastest_lanes(weights, traffic, name, plan.device.torch)
                entries += [Entry("clickd", name, ours), Entry("PyTorch", name, theirs)]
            compete(plan, entries, weights, traffic)
            found = report(plan, entries, title, count)
            yield Finding(title, found, headlines(entries, title, by_latency))


def run(plan: Plan) -> Iterator[Finding]:
    prepare_torch(plan.device.torch)
    yield from race(plan, plan.sizes.deepfm, plan.sizes.requests, by_latency=False)
    yield from race(plan, plan.sizes.dlrm, (plan.sizes.dlrm_request,), by_latency=True)
