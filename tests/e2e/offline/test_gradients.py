"""The backward pass against clickd's own forward pass, and how new weights and rows start."""

import json

import numpy as np
import pytest
from golden_cases import Golden, assert_close, assert_tensors_close, step_from

from support.checkpoint import STATES, Checkpoint
from support.daemon import save_as_started

# Large enough to stand clear of fp32's rounding, and small enough to cross few of ReLU's corners.
NUDGE = 2e-3


def batch_loss(clickd, checkpoint, data):
    folder = checkpoint.write(clickd.folder / "nudged")
    return clickd.json("eval", folder, "-", input=data)["logloss"]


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


@pytest.mark.parametrize("case", ["din-adagrad-adam", "deepfm-adam-ftrl"])
def test_every_tensors_gradient_is_the_slope_of_the_loss(clickd_on_each_device, case):
    """Without weights, which training counts relative to one another and eval does not."""
    golden, random = Golden.read(case), np.random.default_rng(1)
    del golden.settings["data"]["weight"]
    gradients = golden.gradients_by(clickd_on_each_device)
    assert gradients.keys() == golden.part("gradient").keys()
    for name, gradient in sorted(gradients.items()):
        direction = pick_direction(gradient, random)
        slope = measure_slope(clickd_on_each_device, golden, name, direction)
        assert (gradient * direction).sum() == pytest.approx(slope, rel=0.01, abs=1e-5), name


def without_rows(checkpoint, table):
    stem = checkpoint.table_stems()[table]
    return checkpoint.changed({f"{stem}/{n}": v[:0] for n, v in checkpoint.table(table).items()})


def with_zero_rows(checkpoint, table, ids):
    stem, dim = checkpoint.table_stems()[table], checkpoint.table(table)["vector"].shape[1]
    vectors = np.zeros((len(ids), dim), np.float32)
    rows = {f"{stem}/ids": ids, f"{stem}/vector": vectors, f"{stem}/wide": vectors[:, 0]}
    return checkpoint.changed(Checkpoint.untrained(checkpoint.settings, rows).tensors)


@pytest.mark.parametrize(
    ("case", "table"),
    [
        ("deepfm-adam-ftrl", "tags"),
        ("deepfm-rmsprop-adam", "spend"),
        ("deepfm-sgd-adagrad", "all"),
        ("din-sgd-rmsprop", "genre"),
        ("dlrm-rmsprop-sgd", "tags"),
    ],
)
def test_a_new_row_is_its_starting_value_stepped_by_the_gradient_at_zeros(
    clickd_on_each_device, case, table
):
    """Without l2, no optimizer's move depends on where the weight stands."""
    clickd, golden = clickd_on_each_device, Golden.read(case)
    optimizer = golden.settings["train"]["embedding_optimizer"] | {"l2": 0}
    start, data = golden.start(embedding_optimizer=optimizer), golden.first_batch()
    empty = without_rows(start, table)
    unmoved = step_from(clickd, empty, data, "--set=train.embedding_optimizer.lr=0").table(table)
    new = step_from(clickd, empty, data).table(table)
    zeros = step_from(clickd, with_zero_rows(start, table, new["ids"]), data).table(table)
    states = [name for name in new if "." in name and not name.endswith(".linear")]
    assert_tensors_close({n: new[n] for n in states}, {n: zeros[n] for n in states}, 1e-6)
    for name in ("vector", "wide"):
        assert np.abs(zeros[name]).max() > 1e-4
        assert_close(new[name], unmoved[name] + zeros[name], 1e-8, name)
    assert unmoved["vector"].all()


@pytest.mark.parametrize("case", ["wide_deep-no_hidden", "wide_deep-adam-adam"])
def test_weights_hardly_move_at_the_start_of_a_long_warmup(clickd, case):
    """FTRL works out each weight anew in every step, with l1 and l2."""
    golden = Golden.read(case)
    end = step_from(clickd, golden.start(warmup_steps=100_000), golden.first_batch())
    for name in golden.part("gradient"):
        assert_close(end.tensors[name], golden.part("start")[name], 1e-5, name)


def starting_value(name):
    """Of a tensor that does not start at random, by docs/models.md."""
    is_one = name.endswith((".norm.weight", ".running_var", ".out.bias"))
    return 1 if is_one else 0.25 if name.endswith(".slope") else 0


NARROW, INNER, OUTER = 1, 6**0.5, 5

# A matrix starts uniform within its gain over the root of its inputs. Columns that read numbers are
# narrow. For each case: the model's other keys, and each matrix's gain and narrow columns.
STARTS = {
    "din-defaults": (
        {"attention": [64, 64]},
        {
            "attention.past_items.0": (OUTER, []),
            "attention.past_items.1": (INNER, []),
            "attention.past_items.out": (INNER, []),
            "deep.0": (OUTER, [-1]),
            "deep.1": (INNER, []),
            "deep.out": (OUTER, []),
        },
    ),
    "dlrm-ftrl-rmsprop": (
        {"bottom": [64], "dim": 16, "batch_norm": True},
        {
            "bottom.0": (NARROW, []),
            "bottom.1": (INNER, []),
            "deep.0": (OUTER, range(16)),
            "deep.1": (INNER, []),
            "deep.out": (NARROW, []),
        },
    ),
    "dcn_v2-adagrad-sgd": (
        {"cross_layers": 1, "cross_rank": 64, "dim": 16, "dropout": 0.1, "activation": "prelu"},
        {
            "cross.0.down": (INNER, [-2, -1]),
            "cross.0": (INNER, []),
            "cross.out": (OUTER, [-2, -1]),
            "deep.0": (OUTER, [-2, -1]),
            "deep.1": (NARROW, []),
            "deep.out": (NARROW, []),
        },
    ),
}


def check_range(name, matrix, gain, numbers):
    sizes = np.abs(matrix) * matrix.shape[1] ** 0.5
    wide, narrow = np.delete(sizes, numbers, axis=1), sizes[:, numbers]
    assert 0.8 * gain < wide.max() <= gain * 1.000001, name
    assert narrow.all() and narrow.max(initial=0) <= NARROW * 1.000001, name


def new_model(clickd, golden, model, data=None):
    model = golden.settings["model"] | {"hidden": [64, 64]} | model
    (clickd.folder / "config.yaml").write_text(json.dumps(golden.settings | {"model": model}))
    held_still = "--set=train.embedding_optimizer.lr=0"
    if data:
        clickd.run("train", "-c", "config.yaml", "-", "--out", "new", held_still, input=data)
    else:
        save_as_started(clickd, "new", "-c", "config.yaml", "--cold-start")
    return Checkpoint.read(clickd.folder / "new")


@pytest.mark.parametrize("case", STARTS)
def test_a_new_model_starts_as_the_docs_say(clickd, case):
    golden, (model, ranges) = Golden.read(case), STARTS[case]
    new = new_model(clickd, golden, model)
    states = tuple(STATES[golden.settings["train"]["optimizer"]["type"]])
    weights = {name: v for name, v in new.file("dense").items() if not name.endswith(states)}
    random = {f"{layer}.weight": start for layer, start in ranges.items()}
    assert random.keys() < weights.keys()
    for name, values in weights.items():
        if name in random:
            check_range(name, values, *random[name])
        else:
            assert (values == starting_value(name)).all(), name
    with_state = Checkpoint.untrained(new.settings, {f"dense/{n}": v for n, v in weights.items()})
    assert_tensors_close(new.file("dense"), with_state.file("dense"), 1e-6)


def test_a_new_vector_starts_with_a_deviation_of_a_thousandth(clickd):
    golden = Golden.read("deepfm-defaults")
    rows = new_model(clickd, golden, {"dim": 64}, golden.first_batch()).table("views")
    assert rows["vector"].std() == pytest.approx(0.001, rel=0.1)
    assert not rows["wide"].any()
