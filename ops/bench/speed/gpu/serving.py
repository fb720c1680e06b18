"""Ad requests over gRPC: `clickd serve` beside PyTorch on the same card."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ..checkpoint import Checkpoint, Floats
from ..daemon.process import LOOPBACK, Server, free_port
from ..driver import cache_for
from ..race import TOLERANCES
from ..report import Report, rate, table
from ..torch_model import Weights
from ..torch_scoring import reference_scores
from ..wire import PREDICT, SCORES, write_messages
from ..workload import AD, Traffic
from ..workshop import log, pinned
from .load import Target, Trial, split_cores
from .plan import PRECISIONS, Finding, Headline, Plan
from .replay import prepare_torch
from .scoring import lane_count
from .torch_lanes import TorchLanes, fastest_lanes

CHECKED = range(4)
PLUGIN_VARIABLES = ("CLICKD_CUDA_PLUGIN", "CLICKD_EMULATOR_")

METHOD = """The most ad requests a second with p99 under {budget:g} ms and no error, to within a
tenth. Of the cores, the server has {server} and the load generators have {load}. They go round
{count:,} requests. If they are late, the rate may be their limit and not the server's.

{peer}"""
WITH_GRPCIO = "PyTorch's server is one Python process, whose threads share Python's lock."
WITHOUT_GRPCIO = """This Python has no grpcio. So **PyTorch runs without gRPC**, which favours it,
and the daemon's scores are not checked."""


@dataclass(frozen=True)
class Result:
    program: str
    precision: str
    highest: Trial | None
    difference: float | None  # the largest, from the reference's scores
    alone: float | None = None  # requests a second without gRPC

    @property
    def title(self) -> str:
        return f"{self.program} {self.precision}"

    def line(self) -> list[str]:
        t = self.highest
        served = [rate(t.rate), *(f"{ms:.2f}" for ms in (t.p50, t.p99, t.late_p99))] if t else []
        difference = "" if self.difference is None else f"{self.difference:.0e}"
        alone = rate(self.alone) if self.alone else ""
        return [self.title, *(served or [""] * 4), difference, alone]

    def failures(self) -> Iterator[str]:
        if self.difference is not None and not self.difference <= TOLERANCES[self.precision]:
            yield f"a score of {self.title} is off by {self.difference:.2g}"
        if self.program == "clickd" and not self.highest:
            yield f"{self.title} met no rate"


def has_grpcio() -> bool:
    return find_spec("grpc") is not None


def largest_difference(
    target: Target, content: Callable[[bytes], bytes], expected: Floats
) -> float:
    """`content` finds the scores in a reply."""
    from ..daemon.rpc import Client, read_messages

    with closing(Client(target.address)) as client:
        requests = zip(CHECKED, read_messages(target.requests), strict=False)
        found = b"".join(content(client.call(target.method, request)) for _, request in requests)
    return float(np.abs(np.frombuffer(found, np.float32) - expected).max())


def scores_in(reply: bytes) -> bytes:
    from ..daemon.rpc import parse

    return parse(reply)[1][SCORES]


@contextmanager
def serve(plan: Plan, checkpoint: Checkpoint, precision: str) -> Iterator[str]:
    """Yields the daemon's address. It is not given the user's own Redis, say."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("CLICKD_") or name.startswith(PLUGIN_VARIABLES)
    }
    settings = [f"runtime.device={plan.device.clickd}", f"runtime.precision={precision}"]
    port, log_file = free_port(), plan.logs / f"serve-{precision}.log"
    words: list[str | Path] = [plan.workshop.clickd, "serve", "--from", checkpoint.path]
    words += ["--state", plan.scratch / f"state-{precision}"]
    words += ["--listen", f"{LOOPBACK}:{port}", "--http", f"{LOOPBACK}:0"]
    words += [f"--set={setting}" for setting in [cache_for(checkpoint.rows), *settings]]
    with Server(words, split_cores(plan)[0], log_file, environment) as server:
        server.wait_for_port(port)
        yield f"{LOOPBACK}:{port}"


@dataclass(frozen=True)
class Race:
    plan: Plan
    weights: Weights
    traffic: Traffic
    file: Path
    expected: Floats

    def clickd(self, precision: str) -> Result:
        log(f"serving: clickd in {precision}")
        with serve(self.plan, self.weights.checkpoint, precision) as address:
            target = Target(self.plan, address, PREDICT, self.file)
            difference = None
            if has_grpcio():
                difference = largest_difference(target, scores_in, self.expected)
            return Result("clickd", precision, target.highest_rate(), difference)

    def torch_behind_grpc(self, peer: TorchLanes) -> tuple[Trial | None, float]:
        from . import torch_server

        lanes = peer.lanes(lane_count(self.plan))
        with pinned(*split_cores(self.plan)[0]), torch_server.serve(lanes) as address:
            target = Target(self.plan, address, torch_server.SCORE, self.plan.scratch / "packed")
            write_messages(target.requests, map(torch_server.packed, peer.requests))
            difference = largest_difference(target, bytes, self.expected)
            return target.highest_rate(), difference

    def torch(self, precision: str) -> Result:
        log(f"serving: PyTorch in {precision}")
        peer = fastest_lanes(self.weights, self.traffic, precision, self.plan.device.torch)
        with self.plan.workshop.timing():
            timing, scores = peer.run(range(len(self.traffic)), lane_count(self.plan))
        alone = len(self.traffic) / timing.seconds
        if has_grpcio():
            return Result("PyTorch", precision, *self.torch_behind_grpc(peer), alone)
        difference = float(np.abs(scores[: len(self.expected)] - self.expected).max())
        return Result("PyTorch", precision, None, difference, alone)


def headlines(results: list[Result]) -> Iterator[Headline]:
    ours, theirs = (
        max((r.highest.rate for r in results if r.program == name and r.highest), default=0)
        for name in ("clickd", "PyTorch")
    )
    yield Headline("gRPC: ad requests a second", ours)
    if theirs:
        yield Headline("gRPC: times PyTorch behind grpcio", ours / theirs)
    yield Headline("gRPC: times PyTorch without gRPC", ours / max(r.alone or 0 for r in results))


def report(plan: Plan, results: list[Result], count: int) -> Report:
    header = ["", "Requests a second", "p50, ms", "p99, ms", "Generators late, p99, ms"]
    header += ["Scores off by", "Requests a second without gRPC"]
    server, load = map(len, split_cores(plan))
    peer, budget = WITH_GRPCIO if has_grpcio() else WITHOUT_GRPCIO, plan.sizes.latency_budget_ms
    method = METHOD.format(budget=budget, server=server, load=load, count=count, peer=peer)
    text = f"{method}\n\n{table(header, map(Result.line, results))}"
    failures = [failure for result in results for failure in result.failures()]
    return Report(text, {result.title: asdict(result) for result in results}, failures)


def run(plan: Plan) -> Iterator[Finding]:
    prepare_torch(plan.device.torch)
    # Generators are started while this process serves, and none uses gRPC before its exec.
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
    checkpoint = plan.workshop.checkpoint(plan.sizes.deepfm.with_context())
    weights, count = Weights(checkpoint), int(1.5 * plan.sizes.first_rate)
    traffic, file = plan.workshop.traffic(checkpoint, AD, count)
    race = Race(plan, weights, traffic, file, reference_scores(weights, traffic, CHECKED))
    results = []
    for precision in reversed(PRECISIONS):  # the faster first, in case time runs out
        pair = [race.clickd(precision), race.torch(precision)]
        results += pair
        found = [*headlines(results)] if len(results) == 2 * len(PRECISIONS) else []
        yield Finding(f"gRPC, {precision}", report(plan, pair, count), found)
