"""Five times the requests that the daemon can answer, and the time after them."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

from ..report import Report, at_most, rate, table, verdict
from ..workshop import Workshop, pinned
from .ads import make_ads
from .clickd import Daemon, serve
from .load import Target, Trial
from .process import scratch, two_cores
from .rpc import read_messages

TIMES_CAPACITY, CALM_SHARE, CALLERS = 5, 0.3, 8
LEAST_GOOD_SHARE, MOST_HEAP_GROWTH, MOST_SLOWER_AFTER = 0.8, 1.1, 2


def measure_capacity(daemon: Daemon, target: Target) -> float:
    """With callers that each wait for their reply, so the daemon is never idle, and never sheds."""
    requests, start = list(read_messages(target.requests)), time.monotonic()
    with ThreadPoolExecutor(CALLERS) as pool:
        list(pool.map(lambda request: daemon.client.call(target.method, request), requests))
    return len(requests) / (time.monotonic() - start)


def run_phases(
    daemon: Daemon, target: Target, capacity: float
) -> dict[str, tuple[Trial, float, int]]:
    """Each with the seconds that it took to its last reply, and its highest heap."""
    seconds = target.workshop.rounds
    phases = {}
    for title, share, length in (
        ("before", CALM_SHARE, seconds),
        ("overload", TIMES_CAPACITY, seconds),
        ("twice as long again", TIMES_CAPACITY, 2 * seconds),
        ("the next second", CALM_SHARE, 1),
    ):
        daemon.server.highest_heap, start = 0, time.monotonic()
        trial = target.trial(share * capacity, length)
        phases[title] = (trial, time.monotonic() - start, daemon.server.highest_heap)
    return phases


def describe(capacity: float, phases: dict[str, tuple[Trial, float, int]]) -> str:
    lines = [
        [
            title,
            rate(trial.rate),
            rate((trial.calls - trial.errors) / seconds),
            f"{trial.p50:.1f}",
            f"{trial.p99:.1f}",
            f"{heap >> 20}",
        ]
        for title, (trial, seconds, heap) in phases.items()
    ]
    (calm, _, _), (_, _, early), (heavy, seconds, late), (after, _, _) = phases.values()
    good = (heavy.calls - heavy.errors) / seconds / capacity
    return (
        f"## Overload\n\nOne core can answer {rate(capacity)} ad requests a second in fp32.\n\n"
        + table(["", "Sent/s", "Good replies/s", "p50, ms", "p99, ms", "Heap, MiB"], lines)
        + f"\n\nGood replies ÷ capacity: {verdict(good, LEAST_GOOD_SHARE)}. "
        f"Later heap ÷ earlier: {at_most(late / early, MOST_HEAP_GROWTH)}. "
        f"p99 after ÷ before: {at_most(after.p99 / calm.p99, MOST_SLOWER_AFTER)}."
    )


def run(workshop: Workshop) -> Report:
    ads = make_ads(workshop)
    with (
        pinned(two_cores(workshop)[1]),
        scratch(workshop) as folder,
        serve(workshop, folder, ads.checkpoint, *ads.settings("fp32")) as daemon,
        workshop.timing(),
    ):
        target = ads.target(daemon)
        target.warm_up()
        capacity = measure_capacity(daemon, target)
        phases = run_phases(daemon, target, capacity)
    calm = [trial for trial, _, _ in phases.values() if trial.rate < capacity]
    failures = ["calls failed without overload"] * any(trial.errors for trial in calm)
    figures = {title: asdict(trial) for title, (trial, _, _) in phases.items()}
    return Report(describe(capacity, phases), {"capacity": capacity, "phases": figures}, failures)
