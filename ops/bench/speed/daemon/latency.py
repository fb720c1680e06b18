"""Predict's latency while the daemon learns, commits and loads, all on one core."""

import itertools
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass

from ..report import Report, at_most, rate, table
from ..workload import BATCH
from ..workshop import Workshop, log, pinned
from .ads import Ads, highest_rates, make_ads, precisions
from .clickd import Daemon, serve
from .feedback import Stream, redis_stream
from .load import Trial, highest_rate
from .process import scratch, two_cores
from .rpc import read_messages

SHARE_OF_LOAD, TARGET = 0.3, 2
EXAMPLES_PER_REQUEST = 4  # the ads that were shown
BATCHES, BATCHES_AHEAD, FEED_EVERY_SECONDS = 500, 32, 0.05
LONGEST_TRIAL_SECONDS = 600

# Far more often than by default, so that each trial has commits.
COMMITS = "feedback.commit_every=3s"


class Feeder:
    """Sends batches at a steady rate, but never more than BATCHES_AHEAD of the learner."""

    def __init__(self, daemon: Daemon, stream: Stream, batches: list[bytes]) -> None:
        self.daemon, self.stream, self.batches = daemon, stream, itertools.cycle(batches)
        self.steps = self.waiting = 0

    def feed(self, batches_per_second: float, stop: threading.Event) -> None:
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


@dataclass(frozen=True)
class Phase:
    title: str
    trial: Trial
    seconds: float
    examples_learned: int
    loads: int


class Experiment:
    def __init__(self, ads: Ads, daemon: Daemon, feeder: Feeder, request_rate: float) -> None:
        self.ads, self.daemon, self.feeder, self.rate = ads, daemon, feeder, request_rate
        self.seconds = ads.workshop.rounds
        self.loads = 0

    def wait(self) -> None:
        time.sleep(self.seconds)

    def commit(self) -> None:
        """For longer, if no commit has ended by then."""
        self.wait()
        while self.daemon.status()["committed_step"] == 0:
            self.daemon.check_learning()
            time.sleep(1)

    def load(self) -> None:
        """Whole loads, one after another."""
        end = time.monotonic() + self.seconds
        while time.monotonic() < end:
            self.daemon.load(self.ads.checkpoint.path)
            self.loads += 1

    def phase(self, title: str, meanwhile: Callable[[], None]) -> Phase:
        start, steps, loads = time.monotonic(), self.feeder.steps, self.loads
        trial = self.ads.target(self.daemon).trial(self.rate, LONGEST_TRIAL_SECONDS, meanwhile)
        log(f"{title}: {trial}")
        examples = (self.feeder.steps - steps) * BATCH.rows
        return Phase(title, trial, time.monotonic() - start, examples, self.loads - loads)

    def run(self) -> list[Phase]:
        with self.ads.workshop.timing():
            phases = [self.phase("quiet", self.wait)]
            with self.feeder.feeding(EXAMPLES_PER_REQUEST * self.rate):
                phases.append(self.phase("learning, committing", self.commit))
                phases.append(self.phase("learning, committing, loading", self.load))
            with self.feeder.feeding(math.inf):
                phases.append(self.phase("learning a backlog, committing", self.wait))
        self.daemon.check_learning()
        return phases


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


def describe(precision: str, phase: Phase, quiet: Phase) -> list[str]:
    trial, ratio = phase.trial, phase.trial.p99 / quiet.trial.p99
    return [
        precision,
        phase.title,
        rate(trial.rate),
        *(f"{ms:.2f}" for ms in (trial.p50, trial.p99, trial.p999, trial.late_p99)),
        "" if phase is quiet else at_most(ratio, TARGET),
        rate(phase.examples_learned / phase.seconds),
        f"{phase.seconds / phase.loads:.1f}" if phase.loads else "",
    ]


def check(precision: str, phases: list[Phase]) -> Iterator[str]:
    for phase in phases:
        if phase.trial.errors:
            yield f"{precision}, {phase.title}: {phase.trial.errors} calls failed"
        if phase is not phases[0] and phase.examples_learned == 0:
            yield f"{precision}, {phase.title}: nothing was learned"


def run(workshop: Workshop) -> Report:
    ads = make_ads(workshop)
    with pinned(two_cores(workshop)[1]):
        results = {precision: measure(ads, precision) for precision in precisions(workshop)}
    header = ["Precision", "Meanwhile", "Requests/s", "p50, ms", "p99, ms", "p99.9, ms"]
    header += ["Generator late, p99, ms", "p99 ÷ quiet", "Examples learned/s", "A load, s"]
    rows = [describe(name, p, phases[0]) for name, phases in results.items() for p in phases]
    text = (
        f"## Latency while learning\n\nAd requests at {SHARE_OF_LOAD:.0%} of the highest rate, "
        f"with {workshop.rows:,} rows. The daemon has one core.\n\n{table(header, rows)}"
    )
    figures = {name: [asdict(phase) for phase in phases] for name, phases in results.items()}
    return Report(text, figures, [f for name in results for f in check(name, results[name])])
