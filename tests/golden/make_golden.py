"""Remakes the golden files: each of cases.py, run by reference/ in float64.

    pip install -r tests/golden/requirements.txt && python tests/golden/make_golden.py

train.csv is ten batches. score.csv also has ids that have no row. Each case's file in results/ has
as metadata its settings with the step and pace that it starts from, and these tensors, named as in
a checkpoint:

    start/...      ids, weights and running statistics, exact in 16 bits to keep the file small
    gradient/...   of the first batch, after any clipping
    end/...        served weights, leads that are not zero, optimizer state and statistics after the
                   ten steps
    scores/...     of score.csv at the start and the end, and of train.csv before each step
"""

import json
import shutil
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from cases import BATCH_SIZE, CASES, TRAIN_ROWS
from made_up_rows import write_rows
from numpy.typing import NDArray
from reference import Row, Settings
from reference.model import Model
from reference.training import Trainer
from safetensors.numpy import save_file
from torch import Tensor

Arrays = dict[str, NDArray[Any]]

FOLDER = Path(__file__).parent
SCORE_ROWS = 50


def arrays(part: str, tensors: dict[str, Tensor], kind: type = np.float32) -> Arrays:
    return {f"{part}/{name}": t.detach().numpy().astype(kind) for name, t in tensors.items()}


def under_l1(model: Model, settings: Settings) -> list[Tensor]:
    roles = {"optimizer": model.dense_weights(), "embedding_optimizer": model.row_weights()}
    return [w for role in roles if settings["train"][role].get("l1") for w in roles[role].values()]


def starting_model(settings: Settings, rows: list[Row]) -> Model:
    """Some weights start at zero, for l1 to hold there, and some counts near their limit."""
    torch.manual_seed(1)
    model = Model(settings, rows)
    for values in (model.weights() | model.statistics()).values():
        values.data = values.data.half().to(values.dtype)
    for values in under_l1(model, settings):
        values.data.view(-1)[1::3] = 0
    counts = (values for name, values in model.statistics().items() if name.endswith("_groups"))
    for values, count in zip(counts, cycle([0, 25])):
        values.fill_(count)
    return model


def check_that_the_keys_took_effect(trainer: Trainer, settings: Settings) -> None:
    if "clip_norm" in settings["train"]:
        assert 0 < trainer.clipped_steps < trainer.steps, "clip some steps, and not all"
    if sparse := under_l1(trainer.model, settings):
        ends = torch.cat([values.view(-1)[1::3] for values in sparse])
        assert ends.any() and not ends.all(), "let l1 hold some weights at zero, and not all"


def train(trainer: Trainer, rows: list[Row]) -> Arrays:
    model, scores = trainer.model, []
    for first in range(0, len(rows), BATCH_SIZE):
        batch = rows[first : first + BATCH_SIZE]
        scores.append(trainer.scores(batch))
        trainer.step(batch)
        if first == 0:
            gradients = arrays("gradient", {name: w.grad for name, w in model.weights().items()})
    end = arrays("end", trainer.saved_tensors())
    return gradients | end | arrays("scores", {"training": torch.cat(scores)})


def run_case(
    settings: Settings, start: Settings, train_rows: list[Row], score_rows: list[Row]
) -> Arrays:
    model = starting_model(settings, train_rows)
    served = model.features.as_served(score_rows)
    results = arrays("start", model.weights() | model.statistics(), np.float16)
    for file, table in model.table_files().items():
        results[f"start/{file}/ids"] = np.array(table.ids, np.uint64)
    results |= arrays("scores", {"start": model.scores(served)})
    trainer = Trainer(model, settings, **start)
    results |= train(trainer, train_rows)
    check_that_the_keys_took_effect(trainer, settings)
    results |= arrays("scores", {"end": trainer.scores(served)})
    assert all(np.isfinite(values).all() for values in results.values())
    return results


def main() -> None:
    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(1)
    train_rows = write_rows(FOLDER / "train.csv", TRAIN_ROWS, [])
    score_rows = write_rows(FOLDER / "score.csv", SCORE_ROWS, ["77", "99"])
    shutil.rmtree(FOLDER / "results", ignore_errors=True)
    (FOLDER / "results").mkdir()
    for name, (settings, start) in CASES.items():
        print(name)
        results = run_case(settings, start, train_rows, score_rows)
        path = FOLDER / "results" / f"{name}.safetensors"
        save_file(results, path, {"case": json.dumps({"settings": settings} | start)})


if __name__ == "__main__":
    main()
