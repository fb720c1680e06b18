"""Tests the CUDA back end on this machine's card, and races it against PyTorch with CUDA graphs."""

import argparse
import importlib
import json
import os
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..options import add_options, positive, workshop_for
from ..report import machine, table
from ..workshop import log
from . import checks, programs
from .budget import FAILED, OUT_OF_TIME, Outcome, run_until
from .plan import DEVICES, Device, Finding, Plan, Work

ALL_SECONDS = 460  # leaves some of eight minutes for starting and ending


def race(module: str, plan: Plan) -> Iterator[Finding]:
    """Only the part's own process imports PyTorch."""
    if not find_spec("torch"):
        raise SystemExit(f"{sys.executable} has no torch; set CLICKD_PYTHON to a Python that has")
    yield from importlib.import_module(f"speed.gpu.{module}").run(plan)


@dataclass(frozen=True)
class Part:
    work: Work
    seconds: int  # out of ALL_SECONDS; it may also use what earlier parts have left
    summary: str
    needed: bool = True  # or it may run out of time


PARTS = {
    "selftest": Part(checks.selftest, 30, "clickd selftest"),
    "tests": Part(checks.unit_tests, 60, "the unit tests that can run on a card"),
    "memcheck": Part(partial(checks.sanitize, tool="memcheck"), 60, "of the self-test"),
    "scoring": Part(partial(race, "scoring"), 110, "DeepFM over all lanes, and DLRM's latency"),
    "training": Part(partial(race, "training"), 70, "DeepFM, at two sizes of batch"),
    "grpc": Part(partial(race, "serving"), 110, "clickd serve under the load generator"),
    "racecheck": Part(partial(checks.sanitize, tool="racecheck"), 10, "if time allows", False),
    "synccheck": Part(partial(checks.sanitize, tool="synccheck"), 10, "if time allows", False),
}


def chosen_device() -> Device:
    name = os.environ.get("CLICKD_BENCH_DEVICE", "cuda")
    if name not in DEVICES:
        log(f"CLICKD_BENCH_DEVICE is {name}, and must be one of {', '.join(DEVICES)}")
        sys.exit(2)
    return DEVICES[name]


def parse_arguments(device: Device) -> argparse.Namespace:
    listing = [f"  {name:10} {part.seconds:3} s  {part.summary}" for name, part in PARTS.items()]
    parser = argparse.ArgumentParser(
        prog="ops/bench/gpu.sh",
        description=__doc__,
        epilog="\n".join(["parts, with their budgets:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help="all, unless some are named")
    add_options(parser, device.sizes.rows, device.sizes.rounds)
    add("--seconds", type=positive, default=ALL_SECONDS, help="that the parts share (%(default)s)")
    add("--json", type=Path, help="for all figures (gpu.json in the work folder)")
    add("--cases", help=argparse.SUPPRESS)  # speed.sh's, which none of these parts reads
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.parts if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]}; there are {', '.join(PARTS)}")
    return arguments


def choose_plugin(build: Path, device: Device) -> None:
    plugin = Path(os.environ.get("CLICKD_CUDA_PLUGIN") or build / programs.PLUGIN).resolve()
    if device is DEVICES["emulator"]:
        plugin = build / programs.EMULATOR
        os.environ.setdefault("CLICKD_EMULATOR_CARD", "90")
    if device.clickd == "cuda" and not plugin.exists():
        raise SystemExit(f"bench: there is no {plugin}; see docs/cuda.md for how to build it")
    os.environ["CLICKD_CUDA_PLUGIN"] = str(plugin)
    programs.offer_libraries(build, plugin)


def show(finding: Finding) -> None:
    print(f"### {finding.title}\n\n{finding.report.markdown}\n", flush=True)


def run_parts(plan: Plan, names: list[str], seconds: int) -> Iterator[tuple[str, Outcome]]:
    deadline, scale = time.monotonic(), seconds / sum(PARTS[name].seconds for name in names)
    for name in names:
        deadline += scale * PARTS[name].seconds
        print(f"## {name}\n", flush=True)
        outcome = run_until(deadline, partial(PARTS[name].work, plan), show)
        if outcome.state == OUT_OF_TIME and PARTS[name].needed:
            outcome = replace(outcome, state=FAILED, reason="it ran out of time")
        print(
            f"{name}: {outcome.state}{': ' if outcome.reason else ''}{outcome.reason}\n", flush=True
        )
        yield name, outcome


def summary(outcomes: dict[str, Outcome], device: Device) -> str:
    states = [
        [name, each.state, f"{each.seconds:.0f}", " ".join(each.reason.split())[:200]]
        for name, each in outcomes.items()
    ]
    text = ["## Summary", table(["Part", "Result", "Seconds", "Why"], states)]
    findings = [finding for outcome in outcomes.values() for finding in outcome.findings]
    figures = [
        [each.title, each.figure, each.target, "" if device.rehearsal else each.verdict]
        for finding in findings
        for each in finding.headlines
    ]
    if figures:
        text.append(table(["clickd's best", "Figure", "Target for a card", ""], figures))
    if device.rehearsal:
        text.append(f"This was a rehearsal on {device.rehearsal}. It says nothing of any GPU.")
    return "\n\n".join(text)


def main() -> None:
    device = chosen_device()
    arguments = parse_arguments(device)
    workshop = workshop_for(arguments)
    choose_plugin(workshop.build, device)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)  # so that the running part is ended too
    about, outcomes = machine(len(workshop.cores)), {}
    print(f"## Machine\n\n{about.markdown}\n", flush=True)
    figures: dict[str, Any] = {"machine": about.figures, "rehearsal": device.rehearsal or None}
    figures |= {"rows": workshop.rows, "rounds": workshop.rounds}
    output = arguments.json or workshop.folder / "gpu.json"
    names = [name for name in PARTS if name in (arguments.parts or PARTS)]
    (logs := workshop.folder / "gpu-logs").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="gpu-", dir=workshop.folder) as scratch:
        plan = Plan(workshop, device, logs, Path(scratch))
        for name, outcome in run_parts(plan, names, arguments.seconds):
            outcomes[name], figures[name] = outcome, asdict(outcome)
            output.write_text(json.dumps(figures, indent=1) + "\n")
    print(f"{summary(outcomes, device)}\n\nAll figures are in {output}.")
    sys.exit(any(outcome.state == FAILED for outcome in outcomes.values()))


if __name__ == "__main__":
    main()
