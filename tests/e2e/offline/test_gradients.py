"""The backward pass against clickd's own forward pass, and the first step of a new row."""

import csv

import numpy as np
import pytest
from golden_cases import GRADIENT_KEEPER, Golden, assert_close, assert_tensors_close

from support.checkpoint import Checkpoint

# Large enough to stand clear of fp32's rounding, and small enough to cross few of ReLU's corners.
NUDGE = 2e-3


def batch_loss(clickd, checkpoint, data):
    """eval divides by the sum of the weights, and training by the number of examples."""
    weights = [float(row["weight"]) for row in csv.DictReader(data.splitlines())]
    folder = checkpoint.write(clickd.folder / "nudged")
    return clickd.json("eval", folder, "-", input=data)["logloss"] * np.mean(weights)


def pick_direction(gradient, random):
    """Along the gradient, for a large slope, but with a share in every weight that it leaves at
    zero, so that a forgotten term shows."""
    direction = random.uniform(0.5, 1.5, gradient.shape) * np.where(gradient < 0, -1, 1)
    return direction / np.linalg.norm(direction)


def measure_slope(clickd, golden, name, direction):
    start = golden.start()
    above, below = (
        batch_loss(clickd, start.changed({name: values.astype(np.float32)}), golden.first_batch())
        for values in (start.tensors[name] + way * NUDGE * direction for way in (1, -1))
    )
    return (above - below) / (2 * NUDGE)


@pytest.mark.parametrize("case", ["deepfm-adam-adagrad", "wide_deep-adam-adam"])
def test_every_tensors_gradient_is_the_slope_of_the_loss(clickd_on_each_device, case):
    golden, random = Golden.read(case), np.random.default_rng(1)
    gradients = golden.gradients_by(clickd_on_each_device)
    assert gradients.keys() == golden.part("gradient").keys()
    for name, gradient in sorted(gradients.items()):
        direction = pick_direction(gradient, random)
        slope = measure_slope(clickd_on_each_device, golden, name, direction)
        assert (gradient * direction).sum() == pytest.approx(slope, rel=0.01, abs=1e-5), name


def step_from(clickd, start, data, *flags):
    folder = start.write(clickd.folder / "model")
    clickd.run("train", "--from", folder, "-", "--out", folder, *flags, input=data)
    return Checkpoint.read(folder)


def without_rows(checkpoint, feature):
    stem = checkpoint.table_stems()[feature]
    return checkpoint.changed({f"{stem}/{n}": v[:0] for n, v in checkpoint.table(feature).items()})


def with_zero_rows(checkpoint, feature, ids):
    stem = checkpoint.table_stems()[feature]
    zeros = {f"{stem}/{n}": 0 * v[: len(ids)] for n, v in checkpoint.table(feature).items()}
    return checkpoint.changed(zeros | {f"{stem}/ids": ids})


@pytest.mark.parametrize("feature", ["user", "history"])
def test_a_new_row_is_its_starting_value_stepped_by_the_gradient_at_zeros(
    clickd_on_each_device, feature
):
    clickd, golden = clickd_on_each_device, Golden.read("deepfm-adam-adagrad")
    start, data = golden.start(embedding_optimizer=GRADIENT_KEEPER), golden.first_batch()
    empty = without_rows(start, feature)
    unmoved = step_from(clickd, empty, data, "--set=train.embedding_optimizer.lr=0").table(feature)
    new = step_from(clickd, empty, data).table(feature)
    zeros = step_from(clickd, with_zero_rows(start, feature, new["ids"]), data).table(feature)
    states = [name for name in new if ".exp_avg" in name]
    assert_tensors_close({n: new[n] for n in states}, {n: zeros[n] for n in states}, 1e-6)
    for name in ("vector", "wide"):
        assert np.abs(zeros[name]).max() > 5e-4
        assert_close(new[name], unmoved[name] + zeros[name], 1e-8, name)
    assert unmoved["vector"].all()
