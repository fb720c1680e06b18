"""Trains a large Wide&Deep in fp16 beside fp32, and fails unless fp16 does as well."""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from .made_up_clicks import Clicks, Truth
from .measures import Quality, markdown_table, measure, sigmoid
from .program import new_model

CONFIG = Path(__file__).with_suffix(".yaml")
BATCH_SIZE, STEPS, TEST_ROWS = 16384, 40, 50_000
AUC_TOLERANCE = 0.003
COUNTS = ["steps_skipped", "steps_in_fp32", "loss_scale"]


class Run(NamedTuple):
    quality: Quality
    report: dict[str, Any]


def run(folder: Path, truth: Truth, batch_size: int, precision: str) -> Run:
    settings = [f"train.batch_size={batch_size}", f"train.precision={precision}"]
    with new_model(CONFIG, settings) as model:
        model.learn(folder / "train.csv")
        return Run(measure(truth.labels, model.predict(folder / "test.csv")), model.report)


def faults(fp32: Run, fp16: Run, wide_only_auc: float) -> list[str]:
    """A run that clickd itself takes for diverged has already ended the benchmark."""
    lost_steps = fp16.report["steps_skipped"] + fp16.report["steps_in_fp32"]
    checks = {
        "the deep part learned nothing in fp16": fp16.quality.auc > wide_only_auc,
        f"fp16 is more than {AUC_TOLERANCE} AUC from fp32": (
            abs(fp16.quality.auc - fp32.quality.auc) <= AUC_TOLERANCE
        ),
        "fp16's logloss is over 1% above fp32's": (
            fp16.quality.logloss <= 1.01 * fp32.quality.logloss
        ),
        "over a tenth of the steps were dropped or taken in fp32": lost_steps <= STEPS / 10,
        "fp16 gave the very weights of fp32": fp16.report["digest"] != fp32.report["digest"],
    }
    return [fault for fault, passed in checks.items() if not passed]


def main(batch_size: int = BATCH_SIZE) -> None:
    print(f"bench: {STEPS} steps in fp32 and in fp16, which takes minutes", file=sys.stderr)
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
        folder, clicks = Path(name), Clicks(seed=1)
        clicks.write(folder / "train.csv", STEPS * batch_size)
        truth = clicks.write(folder / "test.csv", TEST_ROWS)
        fp32, fp16 = pool.map(partial(run, folder, truth, batch_size), ["fp32", "fp16"])

    wide_only_auc = measure(truth.labels, sigmoid(truth.wide_logits)).auc
    blank = [""] * len(COUNTS)
    rows: list[list[object]] = [
        ["fp32", fp32.quality, *(fp32.report.get(count, "") for count in COUNTS)],
        ["fp16", fp16.quality, *(fp16.report[count] for count in COUNTS)],
        ["the true probabilities", measure(truth.labels, sigmoid(truth.logits)), *blank],
        ["the true effects of the wide part's ids", f"{wide_only_auc:.4f}", *blank],
    ]
    print(markdown_table(["", "AUC / logloss", *(f"`{count}`" for count in COUNTS)], rows))
    if found := faults(fp32, fp16, wide_only_auc):
        raise SystemExit(f"bench: {'; '.join(found)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
