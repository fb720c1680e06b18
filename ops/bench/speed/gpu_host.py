"""What the host does for a GPU: the real plug-in, on a runtime that only records its calls."""

import argparse
import json
import os
import statistics
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from .checkpoint import Checkpoint
from .driver import Driver, Timing, cache_for
from .options import add_options, workshop_for
from .report import machine, paired_ratio, table
from .workload import BATCH, CANDIDATES, REFERENCE, Shape
from .workshop import Workshop, log

RECORDER = "libclickd_cuda_recorded.so"
TURNS_PER_ROUND = 3  # short ones, so that both sides of a ratio meet the same noise
REQUESTS_IN_A_TURN, STEPS_IN_A_TURN, REQUESTS_FOR_A_LANE = 40, 10, 150

METHOD = """## The host's work for a GPU

{model} in fp32, {rows:,} rows. The plug-in is the real one, and its CUDA runtime only counts
calls. So **the driver's own time for each call is not included**, and nothing here says how fast a
card is. Messages are timed from their columns, none twice, and commits are left out. The host and a
core that does all the work take {turns} turns. A time is the median turn's median of the thread's
CPU time, a share is the median of the turns' own shares, and a count is the mean. A product in
cuBLAS is one kernel. Lanes are timed by the wall's clock, so they need two quiet cores."""

NOTE = "The driver's own time for each CUDA call is not included."

LINES = {
    "host_microseconds": "The host's time, µs",
    "core_microseconds": "One core's time for all the work, µs",
    "host_share": "The host's share",
    "cuda_calls": "Calls of CUDA and cuBLAS",
    "launches": "Kernels, those in graphs included",
    "graph_launches": "Graph launches",
    "uploads": "Uploads",
    "uploaded_bytes": "Bytes uploaded",
    "downloads": "Downloads",
    "downloaded_bytes": "Bytes downloaded",
    "waits": "Waits",
    "allocations": "Allocations",
}

Figures = dict[str, float]


@dataclass
class Messages:
    """Hands out each message of a file once."""

    file: Path
    used: int = 0

    def take(self, count: int) -> tuple[Path, int, int]:
        self.used += count
        return self.file, self.used - count, count


def mean_count(total: int, messages: int) -> float:
    return total // messages if total % messages == 0 else total / messages


def summary(on_host: list[Timing], on_core: list[Timing], messages: int) -> Figures:
    host, core = ([turn.median_cpu_seconds for turn in turns] for turns in (on_host, on_core))
    times = {
        "host_microseconds": 1e6 * statistics.median(host),
        "core_microseconds": 1e6 * statistics.median(core),
        "host_share": paired_ratio(host, core),
    }
    return times | {
        name: mean_count(sum(turn.recorded[name] for turn in on_host), messages)
        for name in on_host[0].recorded
    }


@dataclass(frozen=True)
class Bench:
    workshop: Workshop
    checkpoint: Checkpoint
    host: Driver  # on the recorder
    core: Driver

    @property
    def turns(self) -> int:
        return self.workshop.rounds * TURNS_PER_ROUND

    def messages(self, shape: Shape, count: int, seed: int = 0) -> Messages:
        return Messages(self.workshop.traffic(self.checkpoint, shape, count, seed)[1])

    def fill_caches(self) -> float:
        """Returns the share of the rows that found a place."""
        log("filling the caches")
        count = REQUESTS_IN_A_TURN * self.turns // 2
        earlier = self.messages(CANDIDATES, count, seed=1).file
        for driver in (self.host, self.core):
            driver.warm_up(earlier, count)
        return float(self.host.about["cached"] / self.checkpoint.rows)

    def compare(self, verb: str, shape: Shape, count: int) -> Figures:
        """The first turn makes the buffers, and does not count."""
        log(f"timing: {shape.title}")
        messages = self.messages(shape, count * (self.turns + 1))
        turns: dict[Driver, list[Timing]] = {self.host: [], self.core: []}
        for driver in turns:
            driver.pin(self.workshop.cores[:1])
        with self.workshop.timing():
            for _ in range(self.turns + 1):
                taken = messages.take(count)
                for driver, timings in turns.items():
                    timings.append(driver.ask(verb, *taken))
        return summary(turns[self.host][1:], turns[self.core][1:], count * self.turns)

    def two_lanes_over_one(self) -> float | None:
        """By the wall's clock, since a thread's own would hide its waits for the other."""
        if len(self.workshop.cores) < 2:
            return None
        log("timing: two lanes")
        rates: dict[int, list[float]] = {1: [], 2: []}
        count = REQUESTS_FOR_A_LANE * sum(rates) * (self.turns + 1)
        messages = self.messages(CANDIDATES, count, seed=2)
        self.host.pin(self.workshop.cores[:2])
        with self.workshop.timing():
            for lanes in [*rates] * (self.turns + 1):
                self.host.ask("lanes", lanes)
                timing = self.host.ask("score", *messages.take(REQUESTS_FOR_A_LANE * lanes))
                rates[lanes].append(timing.rows / timing.seconds)
        return paired_ratio(rates[2][1:], rates[1][1:])


@dataclass(frozen=True)
class Outcome:
    cached_share: float
    request: Figures
    two_lanes_over_one: float | None
    step: Figures

    def figures(self) -> dict[str, float | None]:
        return {
            **{f"request_{name}": value for name, value in self.request.items()},
            **{f"step_{name}": value for name, value in self.step.items()},
            "two_lanes_over_one": self.two_lanes_over_one,
            "cached_share": self.cached_share,
        }

    def markdown(self) -> str:
        def cell(value: float) -> str:
            return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

        header = ["", f"A request of {CANDIDATES.rows}", f"A step of {BATCH.rows}"]
        lines = [
            [text, cell(self.request[key]), cell(self.step[key])] for key, text in LINES.items()
        ]
        lanes = "Two lanes were not measured, since they need two cores."
        if self.two_lanes_over_one:
            lanes = (
                f"Two lanes on two cores score {self.two_lanes_over_one:.2f} times as much as one."
            )
        return (
            f"{table(header, lines)}\n\n{lanes} The cache held {self.cached_share:.2%} of the rows."
        )


def measure(workshop: Workshop) -> Outcome:
    checkpoint = workshop.checkpoint(REFERENCE)
    os.environ["CLICKD_CUDA_PLUGIN"] = str(workshop.build / RECORDER)
    with ExitStack() as stack:

        def start(device: str) -> Driver:
            settings = cache_for(checkpoint.rows), f"runtime.device={device}"
            driver = Driver(workshop.driver, checkpoint.path, *settings, preload=False)
            return stack.enter_context(driver)

        bench = Bench(workshop, checkpoint, start("cuda"), start("cpu"))
        return Outcome(
            bench.fill_caches(),
            bench.compare("score", CANDIDATES, REQUESTS_IN_A_TURN),
            bench.two_lanes_over_one(),
            bench.compare("learn", BATCH, STEPS_IN_A_TURN),
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="ops/bench/gpu-host.sh", description=__doc__)
    parser.add_argument("--json", action="store_true", help="prints the figures as JSON")
    add_options(parser)
    arguments = parser.parse_args()
    workshop = workshop_for(arguments)
    if not (workshop.build / RECORDER).exists():
        raise SystemExit(f"bench: {workshop.build} has no {RECORDER}; it needs the CUDA toolkit")
    outcome, about = measure(workshop), machine(len(workshop.cores))
    if arguments.json:
        facts = {"rows": workshop.rows, "note": NOTE, "machine": about.figures}
        print(json.dumps(outcome.figures() | facts, indent=1))
        return
    turns = workshop.rounds * TURNS_PER_ROUND
    method = METHOD.format(model=REFERENCE.title, rows=workshop.rows, turns=turns)
    print(f"## Machine\n\n{about.markdown}\n\n{method}\n\n{outcome.markdown()}")


if __name__ == "__main__":
    main()
