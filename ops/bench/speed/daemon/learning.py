"""Learning from Redis: its rate beside `clickd train`, and how soon scores change."""

import random
import statistics
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from ..checkpoint import Checkpoint
from ..driver import cache_for
from ..report import Report, at_most, rate, table, verdict
from ..workload import AD, BATCH, REFERENCE
from ..workshop import Workshop, log, pinned
from .clickd import Daemon, serve
from .feedback import Stream, redis_stream
from .offline import Learned, json_events, train, write_tsv
from .process import scratch, two_cores
from .rpc import read_messages

LEAST_SHARES_OF_RATE, LONGEST_DELAY_MS = {"pb": 0.8, "json": 0.65}, 100
BATCHES_PER_ROUND, DELAYS_PER_ROUND = 120, 10
ENCODINGS = {"pb": "Redis, a batch an entry", "json": "Redis, a JSON event an entry"}

# The first steps touch much memory for the first time. They are over before the clock starts for
# `clickd train`, so they are left out for the daemon too.
UNTIMED_BATCHES = 2

# Every row of a run is in Redis from the start, so no clock need close a batch.
WHOLE_BATCHES = "feedback.flush_after=never"


@dataclass(frozen=True)
class Run:
    workshop: Workshop
    checkpoint: Checkpoint
    batches: int
    file: Path  # of those, as messages

    @property
    def cache(self) -> str:
        return cache_for(self.checkpoint.rows)


def wait_for_step(daemon: Daemon, step: int, pause: float) -> None:
    last, moved = -1, time.monotonic()
    while (now := daemon.step()[1]) < step:
        if now > last:
            last, moved = now, time.monotonic()
        elif time.monotonic() > moved + 5:
            daemon.check_learning()
            moved = time.monotonic()
        time.sleep(pause)


def wait_for_backlog(daemon: Daemon, step: int) -> None:
    """Each look takes time from the learner's core, so it looks seldom while the end is far."""
    first, start = daemon.step()[1], time.monotonic()
    wait_for_step(daemon, min(first + 10, step), 0.05)
    while (now := daemon.step()[1]) < step:
        left = (step - now) * (time.monotonic() - start) / (now - first)
        time.sleep(min(left / 2, 1))
        wait_for_step(daemon, now + 1, 0.005)


def learn_backlog(
    run: Run, daemon: Daemon, stream: Stream, entries: Iterable[bytes], encoding: str
) -> float:
    """Rows a second, from when the daemon can see the first entry until it serves the last."""
    for batch in islice(read_messages(run.file), UNTIMED_BATCHES):
        daemon.send_feedback(batch)
    wait_for_step(daemon, UNTIMED_BATCHES, 0.02)
    entries_per_batch = BATCH.rows if encoding == "json" else 1
    stream.stage(islice(entries, UNTIMED_BATCHES * entries_per_batch, None), encoding)
    with run.workshop.timing():
        start = time.monotonic()
        stream.publish()
        wait_for_backlog(daemon, run.batches)
        return (run.batches - UNTIMED_BATCHES) * BATCH.rows / (time.monotonic() - start)


def time_delays(run: Run, daemon: Daemon, stream: Stream) -> list[float]:
    """In milliseconds, from before the XADD of one batch until a reply has other scores."""
    count = run.workshop.rounds * DELAYS_PER_ROUND
    batches = run.workshop.traffic(run.checkpoint, BATCH, count, seed=1)[1]
    request = next(read_messages(run.workshop.traffic(run.checkpoint, AD, 1)[1]))
    pauses, delays = random.Random(1), []
    with run.workshop.timing():
        for batch in read_messages(batches):
            before = daemon.predict(request)
            time.sleep(pauses.uniform(0.02, 0.1))  # so as not to fall in step with the reads
            start = time.monotonic()
            stream.add([batch])
            wait_for_step(daemon, before.step + 1, 0.002)
            if np.array_equal(daemon.predict(request).scores, before.scores):
                raise SystemExit("bench: a step left all scores as they were")
            delays.append(1e3 * (time.monotonic() - start))
    return delays


def learn_online(run: Run, entries: Iterable[bytes], encoding: str) -> tuple[Learned, list[float]]:
    log(f"learning: {ENCODINGS[encoding]}")
    workshop, settings = run.workshop, [run.cache, WHOLE_BATCHES]
    with (
        scratch(workshop) as folder,
        redis_stream(workshop, folder) as stream,
        serve(workshop, folder, run.checkpoint, *settings, redis=stream.url) as daemon,
    ):
        rows_per_second = learn_backlog(run, daemon, stream, entries, encoding)
        learned = Learned(rows_per_second, daemon.save(folder / "saved")["digest"])
        return learned, time_delays(run, daemon, stream) if encoding == "pb" else []


def learn_offline(run: Run, data: Path) -> Learned:
    log("learning: clickd train")
    with scratch(run.workshop) as folder:
        return train(run.workshop, folder, run.checkpoint, data, run.cache)


def describe(run: Run, offline: Learned, online: dict[str, Learned], delays: list[float]) -> str:
    lines = [["`clickd train`, from TSV in a pipe", rate(offline.rate), ""]]
    lines += [
        [ENCODINGS[name], rate(online[name].rate), verdict(online[name].rate / offline.rate, least)]
        for name, least in LEAST_SHARES_OF_RATE.items()
    ]
    rates = table(["", "Rows a second", "Ratio"], lines)
    header = ["From XADD to new scores", "Median, ms", "Longest, ms", "Longest ÷ 100 ms"]
    figures = [f"{statistics.median(delays):.0f}", f"{max(delays):.0f}"]
    line = [f"{len(delays)} batches", *figures, at_most(max(delays) / LONGEST_DELAY_MS, 1)]
    return (
        f"## Learning from Redis\n\n{run.batches * BATCH.rows:,} examples in batches of "
        f"{BATCH.rows}, with {run.checkpoint.rows:,} rows, on one core. Redis has another.\n\n"
        f"{rates}\n\n{table(header, [line])}"
    )


def run(workshop: Workshop) -> Report:
    checkpoint = workshop.checkpoint(REFERENCE)
    traffic, batches = workshop.traffic(checkpoint, BATCH, workshop.rounds * BATCHES_PER_ROUND)
    plan = Run(workshop, checkpoint, len(traffic), batches)
    data = workshop.kept(f"{batches.stem}.tsv", lambda path: write_tsv(path, checkpoint, traffic))
    with pinned(two_cores(workshop)[1]):
        from_batches, delays = learn_online(plan, read_messages(batches), "pb")
        offline = learn_offline(plan, data)
        from_events, _ = learn_online(plan, json_events(checkpoint, traffic), "json")
    online = {"pb": from_batches, "json": from_events}
    failures = [
        f"{ENCODINGS[name]}: the weights differ from those of clickd train"
        for name, each in online.items()
        if each.digest != offline.digest
    ]
    figures = {name: asdict(each) for name, each in (online | {"offline": offline}).items()}
    return Report(describe(plan, offline, online, delays), figures | {"delays": delays}, failures)
