"""`clickd train` on rows that are also sent as feedback, and those rows as text."""

import json
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from ..checkpoint import Checkpoint
from ..workload import IDS, NUMBERS, Traffic
from ..workshop import Workshop, pinned
from .clickd import clean_environment, set_flags
from .process import two_cores

FEATURES = [f"I{i + 1}" for i in range(NUMBERS)] + [f"C{i + 1}" for i in range(IDS)]
UNTIMED_SHARE = 0.1


def text_rows(checkpoint: Checkpoint, traffic: Traffic) -> Iterator[list[int]]:
    """The label, and then FEATURES."""
    for i in range(len(traffic)):
        numbers = np.concatenate([traffic.user[i], traffic.item[i]], axis=1)
        ids = [checkpoint.ids_of(table, numbers[:, table]) for table in range(IDS)]
        counts = [traffic.labels[i].astype(np.int64), traffic.numbers[i].astype(np.int64)]
        yield from np.column_stack([*counts, *ids]).tolist()


def write_tsv(path: Path, checkpoint: Checkpoint, traffic: Traffic) -> None:
    with path.open("w") as file:
        print("label", *FEATURES, sep="\t", file=file)
        file.writelines("\t".join(map(str, row)) + "\n" for row in text_rows(checkpoint, traffic))


def json_events(checkpoint: Checkpoint, traffic: Traffic) -> Iterator[bytes]:
    for label, *values in text_rows(checkpoint, traffic):
        event = {"label": label, "features": dict(zip(FEATURES, values, strict=True))}
        yield json.dumps(event, separators=(",", ":")).encode()


@dataclass(frozen=True)
class Learned:
    rate: float  # rows a second
    digest: str  # of the weights afterwards


def rate_of_reading(text: bytes, pipe: IO[bytes]) -> float:
    """Lines a second. The clock starts once the reader is as far ahead as it will stay."""
    untimed = int(len(text) * UNTIMED_SHARE)
    lines = text.count(b"\n", untimed)
    pipe.write(memoryview(text)[:untimed])
    start = time.monotonic()
    pipe.write(memoryview(text)[untimed:])
    return lines / (time.monotonic() - start)


def train(
    workshop: Workshop, folder: Path, checkpoint: Checkpoint, data: Path, *settings: str
) -> Learned:
    """It is timed by how fast it empties a pipe, which leaves out its loading and saving."""
    words = [workshop.clickd, "train", "-", "--from", checkpoint.path, "--out", folder / "trained"]
    command, text = [*map(str, words), "--json"], data.read_bytes()
    with workshop.timing():
        with pinned(two_cores(workshop)[0]):
            process = subprocess.Popen(
                [*command, *set_flags(*settings)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=clean_environment() | {"TMPDIR": str(folder)},
            )
        assert process.stdin
        rate = rate_of_reading(text, process.stdin)
    output = process.communicate()[0]
    if process.returncode != 0:
        raise SystemExit(f"bench: {' '.join(command)} failed")
    return Learned(rate, json.loads(output)["digest"])
