"""The model and the requests that the daemon is measured on."""

from dataclasses import dataclass
from pathlib import Path

from ..checkpoint import Checkpoint
from ..driver import cache_for, scoring_precisions
from ..wire import PREDICT
from ..workload import AD, REFERENCE, Traffic
from ..workshop import Workshop
from .clickd import Daemon
from .load import Target, Trial

# Their rows are far more than a processor's caches hold.
REQUESTS = 3000

# By precision: what the part `serving` found, for the part `latency`.
highest_rates: dict[str, Trial | None] = {}


@dataclass(frozen=True)
class Ads:
    workshop: Workshop
    checkpoint: Checkpoint
    traffic: Traffic
    requests: Path

    def settings(self, precision: str) -> list[str]:
        return [cache_for(self.checkpoint.rows), f"runtime.precision={precision}"]

    def target(self, daemon: Daemon) -> Target:
        return Target(self.workshop, daemon.client, PREDICT, self.requests)


def precisions(workshop: Workshop) -> list[str]:
    """fp32, and the fastest that the build has."""
    return list(dict.fromkeys(["fp32", scoring_precisions(workshop.driver)[-1]]))


def make_ads(workshop: Workshop) -> Ads:
    checkpoint = workshop.checkpoint(REFERENCE.with_context())
    return Ads(workshop, checkpoint, *workshop.traffic(checkpoint, AD, REQUESTS))
