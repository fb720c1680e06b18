"""The highest rate that a server takes from several load generators, found in a few seconds."""

import itertools
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..workshop import log, pinned
from .plan import Plan

TRIAL_SECONDS, CALL_TIMEOUT_SECONDS = 1, 1
GROWTH, CLOSE_ENOUGH = 3, 1.1  # between the rates that are tried first, and last
SEEDS = itertools.count(1)


@dataclass(frozen=True)
class Trial:
    rate: float
    errors: int
    p50: float  # in milliseconds
    p99: float
    late_p99: float  # the generators' own part


def split_cores(plan: Plan) -> tuple[list[int], list[int]]:
    """The server's, and the generators'. A single core serves both."""
    cores, half = plan.workshop.cores, len(plan.workshop.cores) // 2
    return cores[:half] or cores, cores[half:]


@dataclass(frozen=True)
class Target:
    plan: Plan
    address: str
    method: str
    requests: Path

    def trial(self, rate: float) -> Trial:
        cores = split_cores(self.plan)[1]
        count = max(len(cores) // 2, 1)  # a generator sends on one thread, and receives on another
        words = [self.plan.workshop.build / "clickd-load", self.address, self.method, self.requests]
        command = [str(word) for word in [*words, rate / count, TRIAL_SECONDS]]
        with pinned(*cores):
            generators = [
                subprocess.Popen(
                    [*command, str(next(SEEDS)), str(CALL_TIMEOUT_SECONDS)], stdout=subprocess.PIPE
                )
                for _ in range(count)
            ]
        outputs = [generator.communicate()[0] for generator in generators]
        if any(generator.returncode != 0 for generator in generators):
            raise SystemExit(f"bench: {' '.join(command)} failed")
        reports = [json.loads(output) for output in outputs]
        latencies = np.concatenate([report["each_latency_ms"] for report in reports])
        p50, p99 = map(float, np.percentile(latencies, [50, 99]))
        late = max(report["late_ms"]["p99"] or 0 for report in reports)
        return Trial(rate, sum(report["errors"] for report in reports), p50, p99, late)

    def passing_trial(self, rate: float) -> Trial | None:
        """A near miss gets a second try, since one hiccup of the machine is enough to cause it."""
        budget = self.plan.sizes.latency_budget_ms
        for _ in range(2):
            trial = self.trial(rate)
            log(f"{rate:.0f} a second: p99 {trial.p99:.1f} ms, {trial.errors} errors")
            if trial.errors == 0 and trial.p99 < budget:
                return trial
            if trial.p50 > budget:
                break
        return None

    def highest_rate(self) -> Trial | None:
        """None if even the first rate fails. A first trial, which sends each request, warms up."""
        rate = self.plan.sizes.first_rate
        with self.plan.workshop.timing():
            self.trial(2 * rate)
            best, failed = self.passing_trial(rate), None
            while best and (failed is None or failed > CLOSE_ENOUGH * best.rate):
                rate = (best.rate * failed) ** 0.5 if failed else GROWTH * best.rate
                trial = self.passing_trial(rate)
                best, failed = (trial, failed) if trial else (best, rate)
        return best
