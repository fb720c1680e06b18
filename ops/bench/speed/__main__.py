"""Runs clickd and its peers in turn, and prints the tables of docs/performance.md."""

import argparse
import importlib
import json
import time
from dataclasses import dataclass
from pathlib import Path

from .options import add_options, workshop_for
from .report import Report, machine
from .workshop import log


@dataclass(frozen=True)
class Part:
    # Its `run(workshop) -> Report` does the work. Only the parts that run are imported, so each
    # needs no packages but its own.
    module: str
    summary: str
    by_default: bool = True


PARTS: dict[str, Part] = {
    "scoring": Part("scoring", "on one core, beside ONNX Runtime, OpenVINO and PyTorch"),
    "training": Part("training", "at batch 256, beside PyTorch"),
    "linear": Part("linear", "logistic regression from a text file, beside Vowpal Wabbit"),
    "rows": Part("rows", "`train` with many rows beside few, and two threads beside two processes"),
    "serving": Part("daemon.serving", "requests a second over gRPC, beside Triton"),
    "latency": Part("daemon.latency", "p99 while learning, committing and loading"),
    "learning": Part("daemon.learning", "learning from Redis, beside `clickd train`"),
    "scale": Part("daemon.scale", "five times the rows, and a small cache", by_default=False),
    "overload": Part("daemon.overload", "five times the requests that it can answer", False),
    "fleet": Part("daemon.fleet", "replicas on a Redis Cluster: lag, and rates for sizing", False),
    "ranks": Part("ranks", "`train` and `eval` under mpirun, beside one process", False),
}


def parse_arguments() -> argparse.Namespace:
    listing = [
        f"  {name:10} {part.summary}{'' if part.by_default else ' (only if named)'}"
        for name, part in PARTS.items()
    ]
    parser = argparse.ArgumentParser(
        prog="ops/bench/speed.sh",
        description=__doc__,
        epilog="\n".join(["parts:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART")
    add_options(parser)
    add("--cases", help="of scoring, such as deepfm/128,din/ad; or all")
    add("--json", type=Path, help="for all figures (speed.json in the work folder)")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.parts if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]}; there are {', '.join(PARTS)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    workshop = workshop_for(arguments, arguments.cases)
    about = machine(len(workshop.cores))
    print(f"## Machine\n\n{about.markdown}\n", flush=True)
    figures = {"machine": about.figures, "rows": workshop.rows, "rounds": workshop.rounds}
    output, failures = arguments.json or workshop.folder / "speed.json", []
    for name in arguments.parts or [name for name, part in PARTS.items() if part.by_default]:
        start = time.monotonic()
        report: Report = importlib.import_module(f"speed.{PARTS[name].module}").run(workshop)
        print(f"{report.markdown}\n", flush=True)
        figures[name] = report.figures | {"failures": report.failures}
        failures += report.failures
        output.write_text(json.dumps(figures, indent=1) + "\n")
        log(f"{name} took {time.monotonic() - start:.0f} s; its figures are in {output}")
    if failures:
        raise SystemExit("\n".join(f"bench: FAILED: {failure}" for failure in failures))


if __name__ == "__main__":
    main()
