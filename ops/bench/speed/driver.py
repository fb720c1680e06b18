"""Talks to clickd-driver, which keeps a model open and times clickd's own code."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .checkpoint import Floats

# A row of 16 takes 164 bytes of cache. It has one bucket to live in, so only with three times the
# room do 999 rows in 1,000 find a place. Slots that stay empty take no memory.
CACHE_BYTES_PER_ROW = 3 * 164


def cache_for(rows: int) -> str:
    """The setting for a cache that holds so many rows."""
    return f"runtime.cache_size={rows * CACHE_BYTES_PER_ROW // 2**20 + 16}MiB"


def scoring_precisions(program: Path) -> list[str]:
    """Those that this build has, so that an earlier one can be measured too."""

    def is_known(name: str) -> bool:
        command = [
            str(program),
            "run",
            os.devnull,
            "runtime.device=cpu",
            f"runtime.precision={name}",
        ]
        return b"precision" not in subprocess.run(command, capture_output=True, check=False).stderr

    return [name for name in ("fp32", "bf16", "int8") if is_known(name)]


@dataclass(frozen=True)
class Timing:
    rows: int
    seconds: float  # in all, but for commits
    median_seconds: float  # of one message
    median_cpu_seconds: float = 0  # the same by the clock of the driver's main thread
    commits: int = 0
    commit_seconds: float = 0
    hits: int = 0  # in the cache, of each message's distinct ids
    misses: int = 0
    cached: int = 0
    recorded: dict[str, int] = field(default_factory=dict)  # calls of CUDA, under the recorder


class Driver:
    """Starts at once, and is waited for only when first asked, so several can load side by side."""

    def __init__(self, program: Path, model: Path, *settings: str, preload: bool = True) -> None:
        defaults = ["runtime.device=cpu", "runtime.threads=1"]
        self.command = [str(program), "run", str(model), *defaults, *settings]
        self.process = subprocess.Popen(
            self.command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
        )
        self.about: dict[str, Any] = {}
        self.preloading = preload
        if preload:
            self.send("preload")

    def warm_up(self, requests: Path, count: int) -> None:
        """Fills the cache as a daemon's fills, with the rows that traffic asks for first, and only
        then with the rest. Slots are given out in order, so popular rows end up together."""
        self.ask("score", requests, 0, count)
        self.about["cached"] = self.ask("preload").cached

    def __enter__(self) -> "Driver":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()

    def send(self, *words: str | int | Path) -> None:
        assert self.process.stdin
        try:
            self.process.stdin.write(("\t".join(map(str, words)) + "\n").encode())
        except BrokenPipeError:
            self.fail()

    def receive(self) -> dict[str, Any]:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            self.fail()
        return dict(json.loads(line))

    def fail(self) -> None:
        message = self.process.communicate()[1].decode()
        raise SystemExit(f"bench: {' '.join(self.command)} failed:\n{message}")

    def wait_until_ready(self) -> None:
        if self.about:
            return
        self.about = self.receive()
        if self.preloading:
            self.about["cached"] = self.receive()["cached"]

    def pin(self, cores: Iterable[int]) -> None:
        self.wait_until_ready()
        for thread in Path(f"/proc/{self.process.pid}/task").iterdir():
            os.sched_setaffinity(int(thread.name), list(cores))

    def ask(self, *words: str | int | Path) -> Timing:
        """As in ask("score", FILE, FIRST, COUNT); clickd-driver without arguments lists them."""
        self.wait_until_ready()
        self.send(*words)
        return Timing(**self.receive())

    def with_scores(self, verb: str, file: Path, first: int, count: int) -> tuple[Timing, Floats]:
        with tempfile.NamedTemporaryFile() as scores:
            timing = self.ask(verb, file, first, count, scores.name)
            return timing, np.fromfile(scores.name, dtype=np.float32)
