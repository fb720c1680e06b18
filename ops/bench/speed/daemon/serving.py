"""The most ad requests a second over gRPC within the latency budget, beside Triton."""

from collections.abc import Callable
from dataclasses import asdict, dataclass

import numpy as np
import torch

from ..checkpoint import Floats
from ..race import TOLERANCES, Portions, Race
from ..report import Report, rate, table, verdict
from ..torch_model import Weights
from ..torch_scoring import reference_scores
from ..wire import write_messages
from ..workload import AD, draw
from ..workshop import Workshop, log, pinned
from . import clickd, triton
from .ads import REQUESTS, Ads, highest_rates, make_ads, precisions
from .load import BUDGET_MS, Target, Trial, highest_rate
from .process import scratch, two_cores
from .rpc import read_messages
from .runtimes import FLOATING, INTEGER, Runtime, fastest, pack

TARGET = 2.5
CHECKED = range(20)


@dataclass(frozen=True)
class Result:
    title: str
    precision: str
    difference: float  # the largest, from PyTorch's scores in fp32
    highest: Trial | None
    runtime: Runtime | None = None  # of a peer

    @property
    def rate(self) -> float:
        return self.highest.rate if self.highest else float("nan")


def largest_difference(
    target: Target, scores: Callable[[bytes], Floats], expected: Floats
) -> float:
    requests = zip(CHECKED, read_messages(target.requests), strict=False)
    found = np.concatenate([scores(request) for _, request in requests])
    return float(np.abs(found - expected).max())


def measure_clickd(ads: Ads, precision: str, expected: Floats) -> Result:
    log(f"serving: clickd in {precision}")
    with (
        scratch(ads.workshop) as folder,
        clickd.serve(ads.workshop, folder, ads.checkpoint, *ads.settings(precision)) as daemon,
    ):
        target = ads.target(daemon)
        difference = largest_difference(target, lambda r: daemon.predict(r).scores, expected)
        highest_rates[precision] = highest_rate(target)
    return Result(f"clickd {precision}", precision, difference, highest_rates[precision])


def measure_triton(ads: Ads, runtime: Runtime, expected: Floats) -> Result:
    log(f"serving: Triton with {runtime.program} in {runtime.ran}")
    with (
        scratch(ads.workshop) as folder,
        triton.serve(ads.workshop, folder, ads.checkpoint, runtime) as client,
    ):
        target = Target(ads.workshop, client, triton.INFER, folder / "requests")
        packed = (pack(ads.traffic, message) for message in range(len(ads.traffic)))
        write_messages(target.requests, map(triton.request_for, packed))
        difference = largest_difference(
            target, lambda r: triton.scores_of(client.call(triton.INFER, r)), expected
        )
        title = f"Triton {triton.version_of(client)}, {runtime.program} {runtime.ran}"
        return Result(title, runtime.ran, difference, highest_rate(target), runtime)


def try_triton(ads: Ads, runtime: Runtime, expected: Floats) -> Result:
    """Its package is built for few Pythons, and clickd's figures are worth having without it."""
    try:
        return measure_triton(ads, runtime, expected)
    except (SystemExit, OSError) as problem:
        log(f"serving: Triton did not run: {problem}")
        return Result(f"Triton, {runtime.program} {runtime.ran}", runtime.ran, 0, None, runtime)


def choose_runtimes(ads: Ads) -> tuple[list[Runtime], Floats]:
    """The fastest in floating point and in int8, and the scores that all are held to."""
    torch.set_num_threads(1)
    weights = Weights(ads.checkpoint)
    count = Portions.of(AD).in_all(len(FLOATING + INTEGER), 0, ads.workshop.rounds)
    with torch.inference_mode(), pinned(two_cores(ads.workshop)[0]):
        race = Race(ads.workshop, weights, draw(ads.checkpoint, AD, count))
        runtimes = [fastest(race, among) for among in (FLOATING, INTEGER)]
        return runtimes, reference_scores(weights, ads.traffic, CHECKED)


def describe(result: Result, floating: Result, integer: Result, is_best: bool) -> list[str]:
    trial, ratios = result.highest, ["", ""]
    if not result.runtime:
        ratio = result.rate / floating.rate
        ratios[0] = verdict(ratio, TARGET) if is_best else f"{ratio:.2f}"
        ratios[1] = f"{result.rate / integer.rate:.2f}"
    times = [f"{ms:.2f}" for ms in (trial.p50, trial.p99, trial.late_p99)] if trial else [""] * 3
    alone = rate(result.runtime.alone) if result.runtime else ""
    highest = rate(trial.rate) if trial else "none"
    return [result.title, highest, *ratios, *times, f"{result.difference:.0e}", alone]


def run(workshop: Workshop) -> Report:
    ads = make_ads(workshop)
    runtimes, expected = choose_runtimes(ads)
    with pinned(two_cores(workshop)[1]):
        ours = [measure_clickd(ads, precision, expected) for precision in precisions(workshop)]
        floating, integer = (try_triton(ads, runtime, expected) for runtime in runtimes)
    results = [*ours, floating, integer]
    header = ["", "Requests a second", "Ratio to floating point", "Ratio to int8", "p50, ms"]
    header += ["p99, ms", "Generator late, p99, ms", "Scores off by", "The runtime alone"]
    lines = [describe(each, floating, integer, each is ours[-1]) for each in results]
    text = (
        f"## Serving\n\nThe most ad requests a second with p99 under {BUDGET_MS} ms and no error, "
        f"with {workshop.rows:,} rows. The server has one core, and the load generator another. "
        f"It goes round {REQUESTS:,} requests, whose rows clickd's cache keeps close together. "
        "Triton's Python package has only its Python back end, which takes them one by one."
    )
    failures = [
        f"serving: a score of {each.title} is off by {each.difference:.2g}"
        for each in results
        if not each.difference <= TOLERANCES[each.precision]
    ]
    failures += [f"serving: {each.title} met no rate" for each in results if not each.highest]
    figures = {each.title: asdict(each) for each in results}
    return Report(f"{text}\n\n{table(header, lines)}", figures, failures)
