"""The options that all speed benchmarks share."""

import argparse
import os
from pathlib import Path

from .workshop import Workshop


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def build_folder() -> Path:
    return Path(os.environ["CLICKD_BUILD"]).resolve()


def add_options(parser: argparse.ArgumentParser, rows: int = 10_000_000, rounds: int = 9) -> None:
    add, work = parser.add_argument, build_folder() / "bench-work"
    add("--rows", type=positive, default=rows, help=f"in a model's tables ({rows:,})")
    add("--rounds", type=positive, default=rounds, help=f"sets how long it measures ({rounds})")
    cores = sorted(os.sched_getaffinity(0))
    add("--core", type=int, choices=cores, metavar="CORE", help="for work on one core (the last)")
    add("--work", type=Path, default=work, help="keeps models and requests")
    add("--lock", type=Path, help="a file to lock while timing, to share the machine")


def workshop_for(arguments: argparse.Namespace, cases: str | None = None) -> Workshop:
    cores = sorted(os.sched_getaffinity(0), key=lambda core: (core != arguments.core, -core))
    build, folder = build_folder(), arguments.work.resolve()
    named = cases.split(",") if cases else None
    workshop = Workshop(
        build, folder, arguments.rows, arguments.rounds, cores, arguments.lock, named
    )
    if not workshop.driver.exists():
        raise SystemExit(f"bench: {build} has no clickd-driver; build all of its targets")
    folder.mkdir(parents=True, exist_ok=True)
    return workshop
