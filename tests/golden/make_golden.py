"""Remakes the golden files: the models of docs/models.md in PyTorch, in float64.

    pip install -r tests/golden/requirements.txt && python tests/golden/make_golden.py

train.csv is ten batches, the last one partial. score.csv also has ids that have no row. Each case's
file has its settings as metadata, and these tensors, named as in a checkpoint:

    start/...      weights and ids, exact in 16 bits to keep the file small
    gradient/...   of the first batch
    end/...        weights and optimizer state after the ten steps
    scores/...     of score.csv at the start and the end, and of train.csv before each step
"""

import csv
import json
import math
import random
from collections.abc import Callable, Iterator
from itertools import combinations, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
import xxhash
from numpy.typing import NDArray
from safetensors.numpy import save_file
from torch import Tensor, nn

Settings = dict[str, Any]
Row = dict[str, str]
Arrays = dict[str, NDArray[Any]]

FOLDER = Path(__file__).parent
BATCH_SIZE, TRAIN_ROWS, SCORE_ROWS = 37, 9 * 37 + 11, 70

# Numbers stand between the tables, although the network's input has them last.
FEATURES: list[Settings] = [
    {"name": "user", "type": "id"},
    {"name": "price", "type": "number", "transform": "none"},
    {"name": "tags", "type": "ids", "pooling": "sum"},
    {"name": "views", "type": "number", "transform": "log"},
    {"name": "site", "type": "id"},
    {"name": "history", "type": "ids", "pooling": "mean"},
]
NUMBERS = [feature for feature in FEATURES if feature["type"] == "number"]
FIELDS = [feature for feature in FEATURES if feature["type"] != "number"]
KNOWN_IDS = {
    "user": ["0", "-1", str(2**63), *(f"u{n}" for n in range(27))],
    "tags": [str(n) for n in range(9)],
    "site": ["news", "shop", "3"],
    "history": [str(n) for n in range(20)],
}

ADAM = {"type": "adam", "lr": 0.001, "beta1": 0.9, "beta2": 0.999, "epsilon": 1e-8}
ODD_ADAM = {"type": "adam", "lr": 0.01, "beta1": 0.8, "beta2": 0.95, "epsilon": 1e-3}
ADAGRAD = {"type": "adagrad", "lr": 0.05, "initial_accumulator": 1e-4, "epsilon": 1e-10}
ODD_ADAGRAD = {"type": "adagrad", "lr": 0.02, "initial_accumulator": 0.0, "epsilon": 1e-2}
CASES: list[tuple[str, int, list[int], Settings, Settings]] = [
    ("deepfm", 6, [70, 19], ADAM, ADAGRAD),
    ("deepfm", 16, [33], ODD_ADAGRAD, ODD_ADAM),
    ("wide_deep", 16, [70, 19], ADAGRAD, ODD_ADAGRAD),
    ("wide_deep", 4, [9, 17, 5], ODD_ADAM, ADAM),
]


def draw_ids(draw: random.Random, feature: Settings, unknown: list[str]) -> str:
    """Some ids are rare, so that their rows sit out steps."""
    known = KNOWN_IDS[feature["name"]]
    odds = [1 / (rank + 1) for rank in range(len(known))] + [0.3] * len(unknown)
    count = draw.randrange(5) if feature["type"] == "ids" else int(draw.random() > 0.1)
    return "|".join(draw.choices(known + unknown, odds, k=count))


def draw_row(draw: random.Random, unknown: list[str]) -> Row:
    return {
        "label": str(int(draw.random() < 0.35)),
        "weight": draw.choice(["1", "1", "0.25", "3"]),
        "price": f"{draw.gauss(0, 1):.2f}" if draw.random() > 0.1 else "",
        "views": str(draw.randrange(-5, 40)) if draw.random() > 0.1 else "",
    } | {feature["name"]: draw_ids(draw, feature, unknown) for feature in FIELDS}


def write_rows(name: str, rows: list[Row]) -> None:
    with (FOLDER / name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def id_of(text: str) -> int:
    is_integer = text.removeprefix("-").isdigit()
    return int(text) % 2**64 if is_integer else xxhash.xxh3_64_intdigest(text.encode())


def number_of(feature: Settings, row: Row) -> float:
    value = float(row[feature["name"]] or 0)
    return math.copysign(math.log1p(abs(value)), value) if feature["transform"] == "log" else value


class Table:
    def __init__(self, feature: Settings, dim: int) -> None:
        self.feature = feature
        self.ids = sorted(map(id_of, KNOWN_IDS[feature["name"]]))
        self.vector = nn.Embedding(len(self.ids), dim, sparse=True)
        self.wide = nn.Embedding(len(self.ids), 1, sparse=True)

    def pool(self, weights: nn.Embedding, row: Row) -> Tensor:
        ids = [id_of(text) for text in row[self.feature["name"]].split("|") if text]
        places = [self.ids.index(id_) for id_ in ids if id_ in self.ids]
        total: Tensor = weights(torch.tensor(places, dtype=torch.long)).sum(0)
        return total / max(len(ids), 1) if self.feature.get("pooling") == "mean" else total


class Model:
    def __init__(self, architecture: str, dim: int, hidden: list[int]) -> None:
        self.has_pairs = architecture == "deepfm"
        self.tables = [Table(feature, dim) for feature in FIELDS]
        self.wide = nn.Linear(len(NUMBERS), 1)
        widths = [len(FIELDS) * dim + len(NUMBERS), *hidden]
        self.hidden = [nn.Linear(inputs, outputs) for inputs, outputs in pairwise(widths)]
        self.out = nn.Linear(hidden[-1], 1, bias=False)
        for weights in self.row_weights().values():
            nn.init.normal_(weights, std=0.2)
        for weights in self.weights().values():
            weights.data = weights.data.half().double()

    def dense_weights(self) -> dict[str, Tensor]:
        layers = {"wide": self.wide, "deep.out": self.out}
        layers |= {f"deep.{number}": layer for number, layer in enumerate(self.hidden)}
        return {
            f"dense/{name}.{part}": weights
            for name, layer in layers.items()
            for part, weights in layer.named_parameters()
        }

    def row_weights(self) -> dict[str, Tensor]:
        return {
            f"table-{number:04}/{name}": part.weight
            for number, table in enumerate(self.tables)
            for name, part in [("vector", table.vector), ("wide", table.wide)]
        }

    def weights(self) -> dict[str, Tensor]:
        return self.dense_weights() | self.row_weights()

    def logit(self, row: Row) -> Tensor:
        numbers = torch.tensor([number_of(feature, row) for feature in NUMBERS])
        vectors = [table.pool(table.vector, row) for table in self.tables]
        h = torch.cat([*vectors, numbers])
        for layer in self.hidden:
            h = torch.relu(layer(h))
        terms = [self.wide(numbers), self.out(h)]
        terms += [table.pool(table.wide, row) for table in self.tables]
        if self.has_pairs:
            terms += [torch.dot(a, b).reshape(1) for a, b in combinations(vectors, 2)]
        return torch.cat(terms).sum()

    def logits(self, rows: list[Row]) -> Tensor:
        return torch.stack([self.logit(row) for row in rows])


def make_optimizer(settings: Settings, weights: dict[str, Tensor], lazy: bool) -> Any:
    shared = {"params": list(weights.values()), "lr": settings["lr"], "eps": settings["epsilon"]}
    if settings["type"] == "adagrad":
        start = settings["initial_accumulator"]
        return torch.optim.Adagrad(initial_accumulator_value=start, **shared)
    adam = torch.optim.SparseAdam if lazy else torch.optim.Adam
    return adam(betas=(settings["beta1"], settings["beta2"]), **shared)


def take_step(optimizer: Any, step: int) -> None:
    if isinstance(optimizer, torch.optim.SparseAdam):
        # It adds eps before the bias correction, and Adam after it.
        group = optimizer.param_groups[0]
        group["eps"] = optimizer.defaults["eps"] * math.sqrt(1 - group["betas"][1] ** step)
    optimizer.step()
    optimizer.zero_grad()


def backward(logits: Tensor, rows: list[Row]) -> None:
    labels = torch.tensor([float(row["label"]) for row in rows])
    weights = torch.tensor([float(row["weight"]) for row in rows])
    torch.autograd.backward(nn.functional.binary_cross_entropy_with_logits(logits, labels, weights))


def array(name: str, tensor: Tensor, kind: type = np.float32) -> NDArray[Any]:
    values: NDArray[Any] = tensor.detach().to_dense().numpy().astype(kind)
    return values.ravel() if name.startswith("table") and "/wide" in name else values


def snapshot(model: Model, part: str, take: Callable[[Any], Tensor], kind: type) -> Arrays:
    return {f"{part}/{name}": array(name, take(w), kind) for name, w in model.weights().items()}


def optimizer_state(optimizer: Any, weights: dict[str, Tensor]) -> Arrays:
    return {
        f"end/{name}.{state}": array(name, values)
        for name, tensor in weights.items()
        for state, values in optimizer.state[tensor].items()
        if state != "step"
    }


def batches(rows: list[Row]) -> Iterator[list[Row]]:
    return (rows[first : first + BATCH_SIZE] for first in range(0, len(rows), BATCH_SIZE))


def train(model: Model, settings: Settings, rows: list[Row]) -> Arrays:
    dense = make_optimizer(settings["optimizer"], model.dense_weights(), lazy=False)
    lazy = make_optimizer(settings["embedding_optimizer"], model.row_weights(), lazy=True)
    results: Arrays = {}
    logits: list[Tensor] = []
    for step, batch in enumerate(batches(rows), start=1):
        logits.append(model.logits(batch))
        backward(logits[-1], batch)
        if step == 1:
            results |= snapshot(model, "gradient", lambda w: w.grad, np.float32)
        take_step(dense, step)
        take_step(lazy, step)
    results["scores/training"] = array("scores", torch.cat(logits).sigmoid())
    results |= optimizer_state(dense, model.dense_weights())
    results |= optimizer_state(lazy, model.row_weights())
    return results | snapshot(model, "end", lambda w: w, np.float32)


def run_case(settings: Settings, train_rows: list[Row], score_rows: list[Row]) -> Arrays:
    torch.manual_seed(1)
    model = Model(settings["model"]["type"], settings["model"]["dim"], settings["model"]["hidden"])
    results = snapshot(model, "start", lambda w: w, np.float16)
    for number, table in enumerate(model.tables):
        results[f"start/table-{number:04}/ids"] = np.array(table.ids, np.uint64)
    results["scores/start"] = array("scores", model.logits(score_rows).sigmoid())
    results |= train(model, settings["train"], train_rows)
    results["scores/end"] = array("scores", model.logits(score_rows).sigmoid())
    return results


def main() -> None:
    torch.set_default_dtype(torch.float64)
    draw = random.Random(1)
    train_rows = [draw_row(draw, []) for _ in range(TRAIN_ROWS)]
    score_rows = [draw_row(draw, ["unseen", "99"]) for _ in range(SCORE_ROWS)]
    write_rows("train.csv", train_rows)
    write_rows("score.csv", score_rows)
    for architecture, dim, hidden, dense, lazy in CASES:
        settings = {
            "data": {"label": "label", "weight": "weight"},
            "features": FEATURES,
            "model": {"type": architecture, "dim": dim, "hidden": hidden},
            "train": {"batch_size": BATCH_SIZE, "optimizer": dense, "embedding_optimizer": lazy},
        }
        path = FOLDER / f"{architecture}-{dense['type']}-{lazy['type']}.safetensors"
        results = run_case(settings, train_rows, score_rows)
        save_file(results, path, {"settings": json.dumps(settings)})


if __name__ == "__main__":
    main()
