"""A learner and three replicas on a Cluster: the lag, and what each node and shard can take."""

import bisect
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from ..report import Report, at_most, rate, table
from ..workload import BATCH
from ..workshop import Workshop, log, pinned
from .ads import Ads, make_ads, precisions
from .clickd import Daemon, serve
from .cluster import Cluster, redis_cluster
from .load import highest_rate
from .process import scratch, two_cores
from .rpc import read_messages

REPLICAS, REQUESTS_A_SECOND, BATCHES_A_SECOND, SECONDS_PER_ROUND = 3, 20, 4, 8
LONGEST_LAG_SECONDS, LOOK_SECONDS = 1, 0.02
FROM_REDIS = 'clickd_row_lookups_total{tier="redis"}'

# Lookups are counted here, so none may be cut short.
PATIENT = "fleet.budget=5s"

Figures = dict[str, float]


@dataclass(frozen=True)
class Fleet:
    ads: Ads
    cluster: Cluster
    learner: Daemon
    replicas: list[Daemon]


def measure_publishing(learner: Daemon, cluster: Cluster, rows: int) -> Figures:
    start, spent = time.monotonic(), cluster.cpu_seconds()
    already = learner.status()["rows_published"]
    while learner.status()["generations_published"] == 0:
        time.sleep(0.1)
    return {
        "Rows published a second": (rows - already) / (time.monotonic() - start),
        "Rows written a second of a shard's core": (rows - already)
        / (cluster.cpu_seconds() - spent),
        "Bytes of Redis a row": cluster.used_bytes() / rows,
    }


def measure_cold_reads(fleet: Fleet) -> Figures:
    """On a replica that has no row yet, and then again once it has them."""
    replica, requests = fleet.replicas[0], list(read_messages(fleet.ads.requests))
    seconds, spent = [], fleet.cluster.cpu_seconds()
    for _ in range(2):
        before = replica.server.cpu_seconds()
        for request in requests:
            replica.predict(request)
        seconds.append(replica.server.cpu_seconds() - before)
    asked, spent = replica.metric(FROM_REDIS), fleet.cluster.cpu_seconds() - spent
    return {
        "Rows from Redis a request, on an empty replica": asked / len(requests),
        "Rows read a second of a shard's core": asked / spent,
        "Rows fetched a second of a replica's core": asked / (seconds[0] - seconds[1]),
    }


def watch_steps(fleet: Fleet, batches: list[bytes]) -> list[list[tuple[int, float]]]:
    """Sends the feedback through the replicas. Gives each daemon's steps, with their times."""
    daemons = [fleet.learner, *fleet.replicas]
    seen = [[(daemon.step()[1], 0.0)] for daemon in daemons]
    start, sent, last = time.monotonic(), 0, seen[0][0][0] + len(batches)
    while any(steps[-1][0] < last for steps in seen):
        if sent < min(len(batches), (time.monotonic() - start) * BATCHES_A_SECOND):
            fleet.replicas[sent % REPLICAS].send_feedback(batches[sent])
            sent += 1
        if time.monotonic() - start > 2 * len(batches) / BATCHES_A_SECOND + 60:
            raise fleet.learner.server.failure("and its replicas did not keep up")
        for daemon, steps in zip(daemons, seen, strict=True):
            if (step := daemon.step()[1]) > steps[-1][0]:
                steps.append((step, time.monotonic()))
        time.sleep(LOOK_SECONDS)
    return seen


def measure_lag(fleet: Fleet) -> tuple[list[float], Figures, int]:
    """From a step's first reply on the learner to that on a replica. Also counts failed calls."""
    workshop = fleet.ads.workshop
    seconds = workshop.rounds * SECONDS_PER_ROUND
    file = workshop.traffic(fleet.ads.checkpoint, BATCH, seconds * BATCHES_A_SECOND)[1]
    batches, before = list(read_messages(file)), fleet.learner.status()["rows_published"]
    with ThreadPoolExecutor(REPLICAS) as pool:
        targets = map(fleet.ads.target, fleet.replicas)
        trials = [pool.submit(target.trial, REQUESTS_A_SECOND, seconds) for target in targets]
        learned, *followed = watch_steps(fleet, batches)
    lags = [
        max(steps[bisect.bisect_left(steps, (step, 0))][1] - at, 0)
        for steps in followed
        for step, at in learned[1:]
    ]
    changed = fleet.learner.status()["rows_published"] - before
    figures = {"Rows published for 1,000 examples": 1000 * changed / len(batches) / BATCH.rows}
    return lags, figures, sum(trial.result().errors for trial in trials)


def agrees(fleet: Fleet) -> bool:
    return all(
        np.array_equal(fleet.learner.predict(request).scores, replica.predict(request).scores)
        for request in islice(read_messages(fleet.ads.requests), 100)
        for replica in fleet.replicas
    )


def start_fleet(ads: Ads, folder: Path, stack: ExitStack) -> tuple[Fleet, Figures]:
    workshop = ads.workshop
    cluster = stack.enter_context(redis_cluster(workshop, folder))
    settings = [*ads.settings(precisions(workshop)[-1]), PATIENT, "feedback.frozen_share=0"]

    def start(name: str, role: str) -> Daemon:
        (folder / name).mkdir()
        checkpoint = None if role == "--replica" else ads.checkpoint
        daemon = serve(workshop, folder / name, checkpoint, *settings, redis=cluster.url, role=role)
        return stack.enter_context(daemon)

    learner = start("learner", "--publish")
    figures = measure_publishing(learner, cluster, ads.checkpoint.rows)
    replicas = [start(f"replica-{number}", "--replica") for number in range(REPLICAS)]
    return Fleet(ads, cluster, learner, replicas), figures


def describe(ads: Ads, lags: list[float], figures: Figures) -> str:
    median, p99 = np.quantile(lags, [0.5, 0.99])
    line = [
        f"{len(lags)} steps",
        f"{median:.2f}",
        at_most(p99, LONGEST_LAG_SECONDS),
        f"{max(lags):.2f}",
    ]
    return (
        f"## A fleet\n\n{ads.checkpoint.rows:,} rows. The four daemons share one core, and three "
        "shards and all clients the other.\n\n"
        f"{table(['Lag, s', 'Median', 'p99', 'Longest'], [line])}\n\n"
        f"{table(['', 'Measured'], [[name, rate(value)] for name, value in figures.items()])}"
    )


def run(workshop: Workshop) -> Report:
    ads = make_ads(workshop)
    with pinned(two_cores(workshop)[1]), scratch(workshop) as folder, ExitStack() as stack:
        log("fleet: publishing")
        fleet, figures = start_fleet(ads, folder, stack)
        log("fleet: reading")
        figures |= measure_cold_reads(fleet)
        for name, daemon in (("a replica", fleet.replicas[0]), ("the learner", fleet.learner)):
            best = highest_rate(ads.target(daemon))
            figures[f"Ad requests a second on {name}, p99 under 10 ms"] = best.rate if best else 0
        log("fleet: following")
        lags, changes, errors = measure_lag(fleet)
        failures = [f"{errors} calls to replicas failed"] * (errors > 0)
        failures += ["a replica's scores differ from the learner's"] * (not agrees(fleet))
    figures |= changes
    return Report(describe(ads, lags, figures), figures | {"lags": lags}, failures)
