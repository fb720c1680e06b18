"""A made-up log with the shape of Criteo's, as it is downloaded and in Vowpal Wabbit's format."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .checkpoint import Floats, Integers
from .workload import IDS, NUMBERS, draw_labels, draw_numbers, power_law

# How many values each id has in the log of Criteo's Kaggle challenge.
VOCABULARIES = [
    1460, 583, 10131227, 2202608, 305, 24, 12517, 633, 3, 93145, 5683, 8351593, 3194,
    27, 14992, 5461306, 10, 5652, 2173, 4, 7046547, 18, 15, 286181, 105, 142572,
]  # fmt: skip
LINES_AT_ONCE = 20_000
LARGEST_NUMBER = 9_999

Block = tuple[Floats, Integers, Integers]  # labels, numbers and ids


def blocks(lines: int, table_rows: int) -> Iterator[Block]:
    """No id has more values than a table of the other parts has rows."""
    random = np.random.default_rng(lines)
    sizes = [min(size, max(table_rows // IDS, 1)) for size in VOCABULARIES]
    for first in range(0, lines, LINES_AT_ONCE):
        shape = (min(LINES_AT_ONCE, lines - first),)
        numbers = np.minimum(draw_numbers(random, shape), LARGEST_NUMBER)
        ids = np.stack([power_law(random, size, shape) * IDS for size in sizes], 1) + np.arange(IDS)
        yield draw_labels(random, numbers, ids), numbers.astype(np.int64), ids


def tokens(ids: Integers, separator: str) -> list[str]:
    """For each line, 8 hexadecimal digits an id, and different ones for different ids."""
    words = (ids * 0x9E3779B1 % 2**32).astype(">u4")
    return [line.tobytes().hex(separator, 4) for line in words]


def write_criteo(path: Path, lines: int, table_rows: int) -> None:
    write_blocks(path, blocks(lines, table_rows))


def write_blocks(path: Path, content: Iterator[Block]) -> None:
    with path.open("w") as file:
        for labels, numbers, ids in content:
            starts = np.column_stack([labels.astype(np.int64), numbers]).tolist()
            for start, rest in zip(starts, tokens(ids, "\t"), strict=True):
                file.write("\t".join([*map(str, start), rest]) + "\n")


def write_vowpal(path: Path, lines: int, table_rows: int) -> None:
    """At its shortest, and with the logarithms taken, since it cannot take them itself."""
    logs = [f"{value:.4g}" for value in np.log1p(np.arange(LARGEST_NUMBER + 1))]
    names = [chr(ord("a") + i) for i in range(NUMBERS)]
    with path.open("w") as file:
        for labels, numbers, ids in blocks(lines, table_rows):
            for label, own, rest in zip(labels, numbers.tolist(), tokens(ids, " "), strict=True):
                words = [f"{name}:{logs[n]}" for name, n in zip(names, own, strict=True) if n]
                file.write(f"{1 if label else -1} | {' '.join(words)} {rest}\n")
