"""What a config leaves to the defaults is the same in PyTorch as in the program."""

import json

import numpy as np
import pytest
import torch
from clickd.checkpoint import Checkpoint
from clickd.torch import from_checkpoint, from_config
from offline.golden_cases import assert_close
from pytorch.fitting import fit

from support.daemon import save_as_started
from support.traffic import make_rows, offline_scores, train

FEATURES = [
    {"name": "price", "type": "number"},
    {"name": "item", "type": "id"},
    {"name": "share", "type": "number", "scale": 0.5},
    {"name": "age", "type": "number", "boundaries": [20, 40], "context": True},
    {"name": "debt", "type": "number", "use": "wide", "hash_size": 7},
    {"name": "steady", "type": "number", "serve_as": 9},
    {"name": "never", "type": "number"},
    {"name": "tags", "type": "sequence", "target": "item"},
    {"name": "prices", "type": "sequence", "target": "price"},
    {"name": "both", "type": "cross", "of": ["price", "debt", "item"]},
]
MODELS = {
    "wide_deep": {"type": "wide_deep"},
    "linear": {"type": "wide_deep", "hidden": []},
    "deepfm": {},
    "fm": {"hidden": []},
    "din": {"type": "din"},
    "din without layers": {"type": "din", "hidden": [], "attention": []},
    "dlrm": {"type": "dlrm"},
    "dcn_v2": {"type": "dcn_v2"},
    "dcn_v2 stacked": {
        "type": "dcn_v2",
        "structure": "stacked",
        "cross_rank": 24,
        "batch_norm": True,
    },
}


def rows_with_numbers(count, seed=1):
    draw = np.random.default_rng(seed)
    return [
        row
        | {
            "share": draw.random(),
            "age": draw.choice([None, 10, 20, 33, 70]),
            "debt": draw.choice([None, 0, draw.normal(0, 1e4)]),
            "steady": 3,
            "never": None,
            "prices": draw.integers(255, 267, draw.integers(3)).tolist(),
        }
        for row in make_rows(count, seed)
    ]


TRAINED = rows_with_numbers(300)
ODD_NUMBERS = [None, 0, -0.0, 1e-40, -1e-9, -5, 3e38, -3e38]
SCORED = rows_with_numbers(40, seed=2) + [
    TRAINED[0] | dict.fromkeys(["price", "age", "debt", "never"], x) for x in ODD_NUMBERS
]


def write_config(clickd, name, **sections):
    path = clickd.folder / "model.yaml"
    path.write_text(json.dumps({"features": FEATURES, "model": MODELS[name], **sections}))
    return path


@pytest.mark.parametrize("name", MODELS)
def test_a_model_trained_with_the_defaults_goes_to_pytorch_and_back(clickd, tmp_path, name):
    digest = train(clickd, TRAINED, "-c", write_config(clickd, name))["digest"]
    model, before = from_checkpoint(tmp_path / "trained"), offline_scores(clickd, "trained", SCORED)
    assert before.std() > 0.01
    assert_close(model.predict(SCORED), before, 1e-6)
    assert model.to_checkpoint().write(tmp_path / "same") == digest

    fit(model, SCORED, steps=3, rate=0.001)
    model.to_checkpoint().write(tmp_path / "back")
    after = offline_scores(clickd, "back", SCORED)
    assert np.abs(after - before).max() > 0.001
    assert_close(model.predict(SCORED), after, 1e-6)

    train(clickd, TRAINED, "--from", "back", out="further")
    further = from_checkpoint(tmp_path / "further").predict(SCORED)
    assert_close(further, offline_scores(clickd, "further", SCORED), 1e-6)


@pytest.mark.parametrize("name", MODELS)
def test_a_new_model_has_the_programs_settings_and_ranges(clickd, tmp_path, monkeypatch, name):
    config = write_config(clickd, name, train={"warmup_steps": 0})
    save_as_started(clickd, "theirs", "-c", config, "--cold-start")
    theirs = Checkpoint.read(tmp_path / "theirs")
    # So each weight starts at the end of its range.
    monkeypatch.setattr(torch.Tensor, "uniform_", lambda self, low, high: self.fill_(high))
    ours = from_config(config).to_checkpoint()
    ours.write(tmp_path / "ours")
    assert clickd.json("inspect", "ours")["settings"] == theirs.manifest["settings"]
    for tensor, ends in ours.dense.items():
        drawn = theirs.dense[tensor]
        if ends.ndim == 1 or not ends.any():
            np.testing.assert_equal(drawn, ends, tensor)
            continue
        shares = np.abs(drawn) / ends
        assert shares.max() < 1.0001 and shares.mean() > 0.4, tensor
        assert len(shares) == 1 or shares.max(0).min() > 0.5, tensor


def test_growing_gives_the_rows_and_the_scales_that_training_does(clickd, tmp_path):
    config = write_config(clickd, "din")
    train(clickd, TRAINED, "-c", config, "--set=train.embedding_optimizer.lr=0")
    model, expected = from_config(config), Checkpoint.read(tmp_path / "trained")
    for rows in (TRAINED[:1], TRAINED[1:100], TRAINED[100:]):
        model.grow(model.encode(rows))
    grown = model.to_checkpoint()
    assert expected.dense["numbers.deviation"].any()
    for name in ("numbers.mean", "numbers.deviation", "numbers.count"):
        np.testing.assert_allclose(grown.dense[name], expected.dense[name], 1e-5, err_msg=name)
    for name, table in grown.tables.items():
        for part in table.keys() & {"ids", "vector"}:
            np.testing.assert_allclose(table[part], expected.tables[name][part], 1e-6)


@pytest.mark.parametrize(
    "sections",
    [
        {"model": {"hidden": [], "dropout": 0.5}},
        {"model": {"hidden": [], "batch_norm": True}},
        {"model": {"hidden": [], "activation": "prelu"}},
        {"model": {"type": "din", "attention": [], "attention_activation": "dice"}},
        {"model": {"activation": "dice"}, "train": {"batch_size": 4}},
    ],
)
def test_a_setting_that_cannot_act_is_refused_in_the_programs_words(clickd, sections):
    config = write_config(clickd, "deepfm", **sections)
    with pytest.raises(ValueError, match=r"^model\.") as refusal:
        from_config(config)
    assert str(refusal.value) in clickd.error("train", "-c", config, "-", "--out=m", status=2)
