"""Predict's latency while the daemon learns, commits and loads, all on one core.

A shared machine changes its speed, so quiet and busy stretches take turns, round after round. A
phase's p99 is that of all its stretches together.
"""

import itertools
import math
import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from ..report import Report, at_most, rate, table
from ..workload import BATCH
from ..workshop import Workshop, log, pinned
from .ads import Ads, highest_rates, make_ads, precisions
from .clickd import Daemon, serve
from .feedback import Stream, redis_stream
from .load import highest_rate
from .process import scratch, two_cores
from .rpc import read_messages

SHARE_OF_LOAD, TARGET = 0.3, 1.5
EXAMPLES_PER_REQUEST = 4  # the ads that were shown
BATCHES, BATCHES_AHEAD, FEED_EVERY_SECONDS = 500, 32, 0.05
LONGEST_TRIAL_SECONDS = 600

# Far more often than by default, so that each stretch has a commit.
COMMITS, STRETCH_SECONDS = "feedback.commit_every=3s", 4
ROUNDS_PER_LOAD, RESAMPLINGS = 3, 1000

QUIET, LEARNING = "quiet", "learning, committing"
LOADING, BACKLOG = "learning, committing, loading", "learning a backlog, committing"


class Feeder:
    """Sends batches at a steady rate, but never more than BATCHES_AHEAD of the learner."""

    def __init__(self, daemon: Daemon, stream: Stream, batches: list[bytes]) -> None:
        self.daemon, self.stream, self.batches = daemon, stream, itertools.cycle(batches)
        self.steps = self.waiting = 0

    def feed(self, batches_per_second: float, stop: threading.Event) -> None:
        self.waiting = 0
        (last_version, last_step), start, sent = self.daemon.step(), time.monotonic(), 0
        while not stop.wait(FEED_EVERY_SECONDS):
            version, step = self.daemon.step()
            if version == last_version:
                self.steps += step - last_step
                self.waiting = max(self.waiting - (step - last_step), 0)
            else:
                self.waiting = 0  # a load drops the backlog
            due = (time.monotonic() - start) * batches_per_second - sent
            count = int(min(due, BATCHES_AHEAD - self.waiting))
            self.stream.add(itertools.islice(self.batches, count))
            last_version, last_step = version, step
            sent, self.waiting = sent + count, self.waiting + count

    @contextmanager
    def feeding(self, examples_per_second: float) -> Iterator[None]:
        stop = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            feeding = pool.submit(self.feed, examples_per_second / BATCH.rows, stop)
            try:
                yield
            finally:
                stop.set()
            feeding.result()


@dataclass
class Phase:
    title: str
    latencies: dict[int, list[float]] = field(default_factory=dict)  # in milliseconds, by round
    late_p99s: list[float] = field(default_factory=list)  # the generator's own part
    seconds: float = 0
    errors: int = 0
    examples_learned: int = 0
    loads: int = 0

    @property
    def calls(self) -> int:
        return sum(map(len, self.latencies.values()))

    def percentile(self, share: float, rounds: Iterable[int] | None = None) -> float:
        stretches = [self.latencies[n] for n in (self.latencies if rounds is None else rounds)]
        return float(np.percentile(np.concatenate(stretches), share))

    def interval(self, quiet: "Phase") -> tuple[float, float]:
        """90%, of its p99 over the quiet one. One stall slows many calls, so it resamples whole
        stretches."""
        chance = random.Random(1)

        def resampled_p99(phase: Phase) -> float:
            rounds = list(phase.latencies)
            return phase.percentile(99, chance.choices(rounds, k=len(rounds)))

        ratios = [resampled_p99(self) / resampled_p99(quiet) for _ in range(RESAMPLINGS)]
        return float(np.percentile(ratios, 5)), float(np.percentile(ratios, 95))


class Experiment:
    def __init__(self, ads: Ads, daemon: Daemon, feeder: Feeder, request_rate: float) -> None:
        self.ads, self.daemon, self.feeder, self.rate = ads, daemon, feeder, request_rate
        self.phases = {title: Phase(title) for title in (QUIET, LEARNING, LOADING, BACKLOG)}

    def wait(self) -> None:
        time.sleep(STRETCH_SECONDS)

    def load(self) -> None:
        """Whole loads, one after another."""
        end = time.monotonic() + STRETCH_SECONDS
        while time.monotonic() < end:
            self.daemon.load(self.ads.checkpoint.path)
            self.phases[LOADING].loads += 1

    def settle(self) -> None:
        """Until all that was sent is learned and committed."""
        while (status := self.daemon.status())["backlog"] > 0 or (
            status["committed_step"] < status["step"]
        ):
            self.daemon.check_learning()
            time.sleep(0.2)

    def stretch(self, title: str, number: int, meanwhile: Callable[[], None]) -> None:
        phase, start, steps = self.phases[title], time.monotonic(), self.feeder.steps
        trial, phase.latencies[number] = self.ads.target(self.daemon).trial_in_full(
            self.rate, LONGEST_TRIAL_SECONDS, meanwhile
        )
        log(f"{title}: {trial}")
        phase.late_p99s.append(trial.late_p99)
        phase.seconds += time.monotonic() - start
        phase.errors += trial.errors
        phase.examples_learned += (self.feeder.steps - steps) * BATCH.rows

    def run_round(self, number: int) -> None:
        self.stretch(QUIET, number, self.wait)
        with self.feeder.feeding(EXAMPLES_PER_REQUEST * self.rate):
            self.stretch(LEARNING, number, self.wait)
            if number % ROUNDS_PER_LOAD == 0:
                self.stretch(LOADING, number, self.load)
        with self.feeder.feeding(math.inf):
            self.stretch(BACKLOG, number, self.wait)
        self.settle()

    def run(self) -> list[Phase]:
        for number in range(self.ads.workshop.rounds):
            with self.ads.workshop.timing():
                self.run_round(number)
        return list(self.phases.values())


def measure(ads: Ads, precision: str) -> list[Phase]:
    workshop = ads.workshop
    batches = list(read_messages(workshop.traffic(ads.checkpoint, BATCH, BATCHES)[1]))
    settings = [*ads.settings(precision), COMMITS]
    with (
        scratch(workshop) as folder,
        redis_stream(workshop, folder) as stream,
        serve(workshop, folder, ads.checkpoint, *settings, redis=stream.url) as daemon,
    ):
        if precision in highest_rates:
            ads.target(daemon).warm_up()
        else:
            highest_rates[precision] = highest_rate(ads.target(daemon))
        if not (highest := highest_rates[precision]):
            raise SystemExit("bench: no rate kept p99 within the budget; is the machine busy?")
        feeder = Feeder(daemon, stream, batches)
        return Experiment(ads, daemon, feeder, SHARE_OF_LOAD * highest.rate).run()


def figures_of(phase: Phase, quiet: Phase) -> dict[str, float]:
    low, high = (1, 1) if phase is quiet else phase.interval(quiet)
    return {
        "calls": phase.calls,
        "rate": phase.calls / phase.seconds,
        "p50": phase.percentile(50),
        "p99": phase.percentile(99),
        "p999": phase.percentile(99.9),
        "late_p99": float(np.median(phase.late_p99s)),
        "ratio": phase.percentile(99) / quiet.percentile(99),
        "ratio_low": low,
        "ratio_high": high,
        "learning_rate": phase.examples_learned / phase.seconds,
        "load_seconds": phase.seconds / phase.loads if phase.loads else 0,
    }


def describe(precision: str, title: str, figures: dict[str, float]) -> list[str]:
    interval = f"{figures['ratio_low']:.2f} to {figures['ratio_high']:.2f}"
    return [
        precision,
        title,
        f"{figures['calls']:,}",
        rate(figures["rate"]),
        *(f"{figures[name]:.2f}" for name in ("p50", "p99", "p999", "late_p99")),
        *(["", ""] if title == QUIET else [at_most(figures["ratio"], TARGET), interval]),
        rate(figures["learning_rate"]),
        f"{figures['load_seconds']:.1f}" if figures["load_seconds"] else "",
    ]


def check(precision: str, phases: list[Phase]) -> Iterator[str]:
    for phase in phases:
        if phase.errors:
            yield f"{precision}, {phase.title}: {phase.errors} calls failed"
        if phase.title != QUIET and phase.examples_learned == 0:
            yield f"{precision}, {phase.title}: nothing was learned"


def run(workshop: Workshop) -> Report:
    ads = make_ads(workshop)
    with pinned(two_cores(workshop)[1]):
        results = {precision: measure(ads, precision) for precision in precisions(workshop)}
    figures = {
        name: {phase.title: figures_of(phase, phases[0]) for phase in phases}
        for name, phases in results.items()
    }
    header = ["Precision", "Meanwhile", "Requests", "Requests/s", "p50, ms", "p99, ms", "p99.9, ms"]
    header += ["Generator late, p99, ms", "p99 ÷ quiet", "90% interval"]
    header += ["Examples learned/s", "A load, s"]
    rows = [describe(name, *phase) for name, own in figures.items() for phase in own.items()]
    text = (
        f"## Latency while learning\n\nAd requests at {SHARE_OF_LOAD:.0%} of the highest rate, "
        f"with {workshop.rows:,} rows. The daemon has one core.\n\n{table(header, rows)}"
    )
    return Report(text, figures, [f for name in results for f in check(name, results[name])])
