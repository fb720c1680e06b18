"""What every part is given: the options, the programs, and a folder of things made once."""

import fcntl
import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import wire, workload
from .checkpoint import Checkpoint
from .workload import Model, Shape, Traffic


def log(text: str) -> None:
    print(f"bench: {text}", file=sys.stderr, flush=True)


def run(*words: str | int | Path) -> str:
    """A command's output. Its failure ends the benchmark."""
    command = [str(word) for word in words]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise SystemExit(f"bench: {' '.join(command)} failed:\n{result.stderr}")
    return result.stdout


def fingerprint(*sources: str | bytes) -> str:
    """For a kept file's name, so that it is made anew when what it came from changes."""
    return hashlib.sha256(repr(sources).encode()).hexdigest()[:6]


@contextmanager
def pinned(*cores: int) -> Iterator[None]:
    """Holds this thread to the cores, and with it the threads and processes that it starts."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


@dataclass(frozen=True)
class Workshop:
    build: Path  # has clickd and clickd-driver
    folder: Path
    rows: int  # in all of a model's tables
    rounds: int
    cores: list[int]  # that may be used; work on one core takes the first
    lock: Path | None = None
    cases: list[str] | None = None  # of the scoring part; None for its usual ones

    @property
    def clickd(self) -> Path:
        return self.build / "clickd"

    @property
    def driver(self) -> Path:
        return self.build / "clickd-driver"

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Around each stretch that is timed, so that benchmarks on one machine take turns."""
        with (self.lock or self.folder / "timing.lock").open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def kept(self, name: str, make: Callable[[Path], object]) -> Path:
        """A file or folder that `make` writes, unless an earlier run has."""
        path = self.folder / name
        if not path.exists():
            log(f"making {path}")
            partial = self.folder / f"{name}.{os.getpid()}.partial"
            make(partial)
            partial.rename(path)
        return path

    def checkpoint(self, model: Model, rows: int | None = None, seed: int = 1) -> Checkpoint:
        """Models with the same rows and seed differ in no id."""
        rows, text = rows or self.rows, json.dumps(model.config())
        name = f"{model.name}-{fingerprint(text)}"
        config = self.kept(f"{name}.yaml", lambda path: path.write_text(text))

        def make(path: Path) -> None:
            run(self.driver, "make", config, rows, path, f"train.seed={seed}")

        return Checkpoint(self.kept(f"{name}-{rows}-{seed}", make))

    def store(self, checkpoint: Checkpoint) -> Path:
        """The checkpoint in a form that the driver opens at once, for scoring."""

        def make(path: Path) -> None:
            run(self.driver, "store", checkpoint.path, path)
            Path(f"{path}-lock").unlink(missing_ok=True)

        return self.kept(f"{checkpoint.path.name}.store", make)

    def traffic(
        self, checkpoint: Checkpoint, shape: Shape, count: int, seed: int = 0
    ) -> tuple[Traffic, Path]:
        """The same messages twice: as arrays, and in a file as wire.write_messages leaves it."""
        traffic = workload.draw(checkpoint, shape, count, seed)
        content = fingerprint(traffic.item[-1].tobytes(), traffic.labels[-1].tobytes())
        name = f"{checkpoint.path.name}.{shape.name}-{count}-{content}.messages"
        contents = wire.messages(checkpoint, traffic)
        return traffic, self.kept(name, lambda path: wire.write_messages(path, contents))
