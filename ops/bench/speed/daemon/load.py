"""Trials with clickd-load, and the search for the highest rate that a server can take."""

import itertools
import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..workshop import Workshop, log, pinned
from .process import two_cores
from .rpc import Client, read_messages

BUDGET_MS = 10
STEP = 1.05  # between the rates that are tried last
SEEDS = itertools.count(1)


@dataclass(frozen=True)
class Trial:
    rate: float
    calls: int
    errors: int
    p50: float  # in milliseconds
    p99: float
    p999: float
    late_p99: float  # the generator's own part

    @property
    def passes(self) -> bool:
        return self.errors == 0 and self.p99 < BUDGET_MS


@dataclass(frozen=True)
class Target:
    workshop: Workshop
    client: Client
    method: str
    requests: Path

    def warm_up(self) -> float:
        """Sends each request once, and returns how many a second one caller got through."""
        durations = []
        for request in read_messages(self.requests):
            start = time.monotonic()
            self.client.call(self.method, request)
            durations.append(time.monotonic() - start)
        return 1 / sorted(durations)[len(durations) // 2]

    def trial(
        self, rate: float, seconds: float, until: Callable[[], object] | None = None
    ) -> Trial:
        return self.trial_in_full(rate, seconds, until)[0]

    def trial_in_full(
        self, rate: float, seconds: float, until: Callable[[], object] | None = None
    ) -> tuple[Trial, list[float]]:
        """With each call's latency. It ends when `until` returns, if that is sooner."""
        words = [self.workshop.build / "clickd-load", self.client.address, self.method]
        command = [str(word) for word in [*words, self.requests, rate, seconds, next(SEEDS)]]
        with pinned(two_cores(self.workshop)[1]):
            generator = subprocess.Popen(command, stdout=subprocess.PIPE)
        with generator:
            try:
                (until or generator.wait)()
            finally:
                generator.terminate()
            output = generator.communicate()[0]
        if generator.returncode != 0:
            raise SystemExit(f"bench: {' '.join(command)} failed")
        report = json.loads(output)
        p50, p99, p999 = (report["latency_ms"][name] for name in ("p50", "p99", "p999"))
        trial = Trial(
            rate, report["calls"], report["errors"], p50, p99, p999, report["late_ms"]["p99"]
        )
        return trial, report["each_latency_ms"]


def trial_seconds(workshop: Workshop) -> float:
    return max(workshop.rounds / 4, 1)


def best_of_two(target: Target, rate: float) -> Trial:
    """A near miss gets a second try, since one hiccup of the machine is enough to cause it."""
    for _ in range(2):
        with target.workshop.timing():
            trial = target.trial(rate, trial_seconds(target.workshop))
        log(f"{rate:.0f} a second: p99 {trial.p99:.1f} ms, {trial.errors} errors")
        if trial.passes or trial.p50 > BUDGET_MS:
            break
    return trial


def highest_rate(target: Target) -> Trial | None:
    """Warms the server up, and bisects. None if even a tenth of one caller's rate fails."""
    alone = target.warm_up()
    best, failed = None, None
    rate = 0.7 * alone
    while best is None or failed is None or failed > STEP * best.rate:
        trial = best_of_two(target, rate)
        best, failed = (trial, failed) if trial.passes else (best, rate)
        if best and failed:
            rate = (best.rate * failed) ** 0.5
        else:
            rate *= 1.4 if best else 1 / 1.4
        if rate < 0.1 * alone:
            return None
    return best
