"""The models, and the traffic that clickd and its peers are given."""

import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .checkpoint import Checkpoint, Floats, Integers

NUMBERS, IDS, DIM = 13, 26, 16
CONTEXT_IDS = 13  # the first ids; with the numbers and any history, they describe the user
HISTORY, HISTORY_TARGET = 50, CONTEXT_IDS  # DIN's; it shares the first candidate id's table

# A prime above any table's size. Multiplying by it scatters the popular rows over their table.
SCATTER = 2654435761

# No peer averages its weights. The rates are named so that they stay when the defaults change.
TRAIN: dict[str, Any] = {
    "average": False,
    "optimizer": {"lr": 0.0015, "beta1": 0.99},
    "embedding_optimizer": {"lr": 0.02, "initial_accumulator": 1e-5},
}


@dataclass(frozen=True)
class Model:
    name: str
    title: str
    network: dict[str, Any]
    context: bool = False

    @property
    def has_history(self) -> bool:
        return bool(self.network["type"] == "din")

    def with_context(self) -> "Model":
        """The same weights, with the user's features declared as context."""
        return self if self.context else replace(self, name=f"{self.name}-context", context=True)

    def config(self) -> dict[str, Any]:
        user: list[dict[str, Any]] = [
            {"name": f"I1..I{NUMBERS}", "type": "number", "transform": "log"},
            {"name": f"C1..C{CONTEXT_IDS}", "type": "id"},
        ]
        if self.has_history:
            target = f"C{HISTORY_TARGET + 1}"
            user.append({"name": "H", "type": "sequence", "target": target, "max_length": HISTORY})
        features = [feature | {"context": self.context} for feature in user]
        features.append({"name": f"C{CONTEXT_IDS + 1}..C{IDS}", "type": "id"})
        model = self.network | {"dim": DIM}
        return {"features": features, "model": model, "train": TRAIN | {"batch_size": BATCH.rows}}


REFERENCE = Model("deepfm", "DeepFM 3 x 400", {"type": "deepfm", "hidden": [400, 400, 400]})
SMALL = Model("small", "DeepFM [256, 128]", {"type": "deepfm", "hidden": [256, 128]})
DLRM = Model("dlrm", "DLRM", {"type": "dlrm", "bottom": [512, 256, 64], "hidden": [512, 256]})
DIN = Model(
    "din",
    "DIN",
    {
        "type": "din",
        "attention": [64, 32],
        "hidden": [200, 80],
        "activation": "dice",
        "target_product": False,
    },
)
MODELS = [REFERENCE, SMALL, DLRM, DIN]


@dataclass(frozen=True)
class Shape:
    """What one message holds."""

    name: str
    title: str
    rows: int
    context: bool = False  # the user's features come once; the model should declare them so
    labelled: bool = False  # it is Feedback


CANDIDATES = Shape("128", "128 candidates", 128)
AD = Shape("ad", "ad request", 128, context=True)
SINGLE = Shape("1", "1 candidate", 1)
BATCH = Shape("batch", "batch of 256", 256, labelled=True)


@dataclass(frozen=True)
class Traffic:
    """Messages, along each array's first axis. The second has a message's rows, or for context
    just one. Ids are given as row numbers in the checkpoint's fused table."""

    shape: Shape
    numbers: Floats  # [messages, rows or 1, NUMBERS], before their logarithm
    user: Integers  # [messages, rows or 1, CONTEXT_IDS]
    history: Integers  # [messages, rows or 1, HISTORY or 0]
    item: Integers  # [messages, rows, IDS - CONTEXT_IDS]
    labels: Floats  # [messages, rows or 0]

    def __len__(self) -> int:
        return len(self.item)


def power_law(random: np.random.Generator, size: int, shape: tuple[int, ...]) -> Integers:
    """Numbers below `size`. The nth most common comes about 1 / n as often as the first."""
    ranks = np.rint(0.5 * np.exp(random.random(shape) * np.log(2 * size + 1))).astype(np.int64)
    scattered: Integers = np.clip(ranks, 1, size) * SCATTER % size
    return scattered


def draw_labels(random: np.random.Generator, numbers: Floats, *ids: Integers) -> Floats:
    """About a quarter are clicks. Each id and number has an effect that can be learned."""
    effects = sum(0.3 * np.sin(part * 12.9898).sum(axis=-1) for part in ids)
    logits = effects + (np.log1p(numbers) - 2) @ np.linspace(-0.2, 0.2, NUMBERS) - 1.3
    labels: Floats = (random.logistic(size=logits.shape) < logits).astype(np.float32)
    return labels


def draw_numbers(random: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """Counts with a long tail, as in a click log."""
    return np.floor(random.lognormal(1.5, 1.5, (*shape, NUMBERS))).astype(np.float32)


def draw(checkpoint: Checkpoint, shape: Shape, count: int, seed: int = 0) -> Traffic:
    """Independent messages. The same arguments give the same traffic."""
    random = np.random.default_rng([seed, count, zlib.crc32(shape.name.encode())])
    each, once = (count, shape.rows), (count, 1 if shape.context else shape.rows)

    def rows_of(table: int, size: tuple[int, ...]) -> Integers:
        return checkpoint.first_row(table) + power_law(random, checkpoint.sizes[table], size)

    length = HISTORY if checkpoint.settings["model"]["type"] == "din" else 0
    numbers = draw_numbers(random, once)
    user = np.stack([rows_of(table, once) for table in range(CONTEXT_IDS)], axis=-1)
    item = np.stack([rows_of(table, each) for table in range(CONTEXT_IDS, IDS)], axis=-1)
    history = rows_of(HISTORY_TARGET, (*once, length))
    no_labels = np.zeros((count, 0), np.float32)
    labels = draw_labels(random, numbers, user, item) if shape.labelled else no_labels
    return Traffic(shape, numbers, user, history, item, labels)
