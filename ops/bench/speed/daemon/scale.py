"""A model far larger than the cache: its rate, the heap, and the time to load, save and restart."""

import os
import shutil
import statistics
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from ..checkpoint import Checkpoint
from ..driver import Driver, Timing, cache_for
from ..report import Report, at_most, rate, table, verdict
from ..workload import AD, BATCH, CANDIDATES, REFERENCE, Shape
from ..workshop import Workshop, log, pinned
from .ads import precisions
from .clickd import Daemon, serve
from .process import memory_figure, scratch, two_cores
from .rpc import read_messages

GROWTH, CACHED_SHARE, CACHE_ROW_BYTES = 5, 0.1, 160
LEAST_SHARE_OF_RATE, HEAP_ALLOWANCE, RESTART_SECONDS = 0.8, 512 << 20, 2

# The checkpoints, a state folder that commits have grown, and a save; a whole cache and a store.
DISK_BYTES_PER_ROW, MEMORY_BYTES_PER_ROW = 750, 360

# So many rows of the model for each message: enough to fill the cache, and for several commits.
ROWS_PER_WARMING_REQUEST, ROWS_PER_BATCH = 4000, 50_000
REQUESTS_PER_ROUND = 100


@dataclass
class Life:
    """Of a daemon, in seconds, and with its highest heap in bytes by what it was doing."""

    rows: int
    load: float = 0
    save: float = 0
    restart: float = 0
    heap: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Rates:
    title: str
    all_cached: float  # rows a second
    tenth_cached: float
    share_cached: float  # of the model's rows
    hit_rate: float  # of each request's distinct ids
    same_scores: bool


def check_room(workshop: Workshop, rows: int) -> None:
    disk = shutil.disk_usage(workshop.folder).free
    memory = memory_figure(Path("/proc/meminfo"), "MemAvailable")
    for what, free, needed in (
        (f"disk in {workshop.folder}", disk, rows * DISK_BYTES_PER_ROW),
        ("memory", memory, rows * MEMORY_BYTES_PER_ROW),
    ):
        if free < needed:
            raise SystemExit(
                f"bench: {rows:,} rows need {needed / 2**30:.0f} GiB of free {what}, and there are "
                f"{free / 2**30:.0f}; make room, or lower --rows (scale takes {GROWTH} times that)"
            )


def cache_bytes(checkpoint: Checkpoint) -> int:
    return int(checkpoint.rows * CACHED_SHARE * CACHE_ROW_BYTES)


def small_cache(checkpoint: Checkpoint) -> str:
    return f"runtime.cache_size={cache_bytes(checkpoint) >> 10}KiB"


def requests_for(workshop: Workshop, checkpoint: Checkpoint, shape: Shape) -> tuple[Path, int]:
    """The file, and how many at its start are for warming the cache."""
    warming = checkpoint.rows // ROWS_PER_WARMING_REQUEST // (3 if shape.context else 1) + 1
    count = warming + workshop.rounds * REQUESTS_PER_ROUND
    return workshop.traffic(checkpoint, shape, count)[1], warming


def exercise(daemon: Daemon, requests: Path, batches: Path, life: Life) -> None:
    for request in read_messages(requests):
        daemon.predict(request)
    life.heap["serving"] = daemon.server.take_highest_heap()
    for batch in read_messages(batches):
        daemon.send_feedback(batch)
    while daemon.status()["backlog"] > 0:
        daemon.check_learning()
        time.sleep(0.5)


def live(workshop: Workshop, checkpoint: Checkpoint, folder: Path, *traffic: Path) -> Life:
    """With traffic, it also serves and learns that before it is stopped."""
    log(f"scale: a daemon with {checkpoint.rows:,} rows")
    life = Life(checkpoint.rows)
    settings = [small_cache(checkpoint), f"runtime.precision={precisions(workshop)[-1]}"]
    with workshop.timing(), serve(workshop, folder, checkpoint, *settings) as daemon:
        daemon.step()
        life.load = daemon.server.age()
        life.heap["loading"] = daemon.server.take_highest_heap()
        daemon.status()  # waits for the admin socket
        start = time.monotonic()
        daemon.save(folder / "saved")
        life.save = time.monotonic() - start
        life.heap["saving"] = daemon.server.take_highest_heap()
        shutil.rmtree(folder / "saved")
        if traffic:
            exercise(daemon, traffic[0], traffic[1], life)
        daemon.server.stop()
        life.heap["learning, committing"] = daemon.server.take_highest_heap()
    with workshop.timing(), serve(workshop, folder, checkpoint, *settings) as daemon:
        daemon.step()
        life.restart = daemon.server.age()
        daemon.server.stop()
    return life


def median_rate(timings: list[Timing]) -> float:
    return statistics.median(each.rows / each.seconds for each in timings)


def race(
    workshop: Workshop, title: str, whole: Driver, tenth: Driver, file: Path, warming: int
) -> Rates:
    """Both get the same requests. Only `whole` has rehearsed them, for the reason in race.py: that
    would leave `tenth` no misses, and its memory has just been in use."""
    tenth.ask("score", file, 0, warming)
    with workshop.timing():
        whole.ask("score", file, warming, workshop.rounds * REQUESTS_PER_ROUND)
        starts = range(warming, warming + workshop.rounds * REQUESTS_PER_ROUND, REQUESTS_PER_ROUND)
        rounds = [
            [each.with_scores("score", file, first, REQUESTS_PER_ROUND) for each in (whole, tenth)]
            for first in starts
        ]
    of_whole, of_tenth = ([pair[side][0] for pair in rounds] for side in (0, 1))
    hits, misses = sum(each.hits for each in of_tenth), sum(each.misses for each in of_tenth)
    return Rates(
        title,
        median_rate(of_whole),
        median_rate(of_tenth),
        of_tenth[-1].cached / tenth.about["rows"],
        hits / (hits + misses),
        all(np.array_equal(a[1], b[1]) for a, b in rounds),
    )


def compare_rates(workshop: Workshop, checkpoint: Checkpoint, store: Path) -> Iterator[Rates]:
    files = {shape: requests_for(workshop, checkpoint, shape) for shape in (CANDIDATES, AD)}
    for precision in precisions(workshop):
        log(f"scale: scoring in {precision}")
        start = (workshop.driver, store, f"runtime.precision={precision}")
        with (
            Driver(*start, cache_for(checkpoint.rows), preload=False) as whole,
            Driver(*start, small_cache(checkpoint), preload=False) as tenth,
        ):
            whole.warm_up(*files[CANDIDATES])
            whole.pin(workshop.cores[:1])
            tenth.pin(workshop.cores[:1])
            for shape, (file, warming) in files.items():
                yield race(workshop, f"{shape.title}, {precision}", whole, tenth, file, warming)


@dataclass(frozen=True)
class Cold:
    """A stretch of requests to a store that began outside the page cache."""

    title: str
    rate: float
    pages_a_miss: float


def bytes_read(driver: Driver) -> int:
    lines = Path(f"/proc/{driver.process.pid}/io").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("read_bytes"))


def leave_the_page_cache(store: Path) -> None:
    with store.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def score_cold(workshop: Workshop, checkpoint: Checkpoint, store: Path) -> Iterator[Cold]:
    log("scale: scoring from the disk")
    file, warming = requests_for(workshop, checkpoint, AD)
    count = min(REQUESTS_PER_ROUND, warming)
    leave_the_page_cache(store)
    with Driver(workshop.driver, store, small_cache(checkpoint), preload=False) as driver:
        driver.pin(workshop.cores[:1])
        for title, first, requests in (
            ("first", 0, 1),
            ("next", 1, count),
            ("next", count + 1, count),
        ):
            with workshop.timing():
                before = bytes_read(driver)
                timing = driver.ask("score", file, first, requests)
                pages = (bytes_read(driver) - before) / 4096
            rows = timing.rows / timing.seconds
            yield Cold(f"The {title} {requests}", rows, pages / max(timing.misses, 1))


def cold_table(stretches: list[Cold]) -> str:
    header = ["Ad requests, from the disk", "Candidates a second", "Pages read for each miss"]
    return table(header, [[c.title, rate(c.rate), f"{c.pages_a_miss:.2f}"] for c in stretches])


def rates_table(all_rates: list[Rates]) -> str:
    header = ["Candidates a second", "All cached", "Small cache", "Rows in it", "Hits", "Ratio"]
    lines = [
        [
            *(r.title, rate(r.all_cached), rate(r.tenth_cached)),
            *(f"{r.share_cached:.1%}", f"{r.hit_rate:.1%}"),
            verdict(r.tenth_cached / r.all_cached, LEAST_SHARE_OF_RATE),
        ]
        for r in all_rates
    ]
    return table(header, lines)


def heap_table(life: Life, cache: int) -> str:
    header = ["While", "Highest heap, MiB", f"Ratio to a cache of {cache >> 20:,} MiB + 512 MiB"]
    lines = [
        [doing, f"{heap >> 20:,}", at_most(heap / (cache + HEAP_ALLOWANCE), 1)]
        for doing, heap in life.heap.items()
    ]
    return table(header, lines)


def times_table(lives: list[Life]) -> str:
    def with_ratio(seconds: float, smallest: float, rows: int) -> list[str]:
        return [f"{seconds:.1f}", f"{seconds / rows / (smallest / lives[0].rows):.2f}"]

    header = ["Rows", "Load, s", "A row's, to the first", "Save, s", "A row's, to the first"]
    lines = [
        [
            f"{life.rows:,}",
            *with_ratio(life.load, lives[0].load, life.rows),
            *with_ratio(life.save, lives[0].save, life.rows),
            at_most(life.restart, RESTART_SECONDS),
        ]
        for life in lives
    ]
    return table([*header, "Restart to first reply, s"], lines)


def run(workshop: Workshop) -> Report:
    check_room(workshop, GROWTH * workshop.rows)
    sizes = [workshop.rows // GROWTH, workshop.rows, GROWTH * workshop.rows]
    *smaller, largest = (workshop.checkpoint(REFERENCE.with_context(), rows) for rows in sizes)
    requests = requests_for(workshop, largest, CANDIDATES)[0]
    batches = workshop.traffic(largest, BATCH, largest.rows // ROWS_PER_BATCH + 1)[1]
    lives = []
    with pinned(two_cores(workshop)[1]):
        for checkpoint in smaller:
            with scratch(workshop) as folder:
                lives.append(live(workshop, checkpoint, folder))
        with scratch(workshop) as folder:
            lives.append(live(workshop, largest, folder, requests, batches))
            [store] = folder.glob("state/version-*.mdb")
            all_rates = list(compare_rates(workshop, largest, store))
            cold = list(score_cold(workshop, largest, store))
    title = f"## Scale\n\n{largest.rows:,} rows, a cache for a tenth of them, and one core."
    tables = [rates_table(all_rates), cold_table(cold), heap_table(lives[-1], cache_bytes(largest))]
    figures = {"rates": list(map(asdict, all_rates)), "daemons": list(map(asdict, lives))}
    figures["cold"] = list(map(asdict, cold))
    failures = [f"{r.title}: the cache changes scores" for r in all_rates if not r.same_scores]
    return Report("\n\n".join([title, *tables, times_table(lives)]), figures, failures)
