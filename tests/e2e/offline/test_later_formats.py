"""Checkpoint formats 4 to 6, and the settings that came with them."""

import numpy as np
import pytest
from made_up import write_logit_model

from support.checkpoint import FORMAT, read_manifest
from support.program import ROOT

FIXTURE = ROOT / "tests" / "fixtures" / "checkpoint-4"
MODEL, ROWS = FIXTURE / "model", FIXTURE / "rows.csv"
PLAIN = {
    "features.price.scale": 1,
    "features.items.attention": "null",
    "features.genres.attention": "null",
    "model.attention_activation": "relu",
}


@pytest.mark.parametrize("number", [4, 5, 6])
def test_a_checkpoint_still_opens_and_learns_on(clickd_on_each_device, number):
    clickd, fixture = clickd_on_each_device, FIXTURE.with_name(f"checkpoint-{number}")
    model, rows = fixture / "model", fixture / "rows.csv"
    assert read_manifest(model)["format"] == number
    scores = clickd.predict(model, rows)
    assert scores == pytest.approx(np.loadtxt(fixture / "scores.txt"), abs=1e-6)
    report = clickd.json("train", "-c", fixture / "config.yaml", "--from", model, rows, "--out=on")
    facts = clickd.json("inspect", "on")
    assert (facts["format"], facts["digest"]) == (FORMAT, report["digest"])
    assert report["step"] == 2 * read_manifest(model)["step"]


def test_a_plain_number_in_an_old_config_keeps_the_meaning_that_its_model_has(clickd, tmp_path):
    model = write_logit_model(tmp_path / "model")
    (tmp_path / "config.yaml").write_text("features: [{name: logit, type: number}]")
    scores = clickd.predict(model, "-", "-c", "config.yaml", input="logit\n0\n2\n")
    assert scores == pytest.approx([0.5, 1 / (1 + np.exp(-2))])


@pytest.mark.parametrize("key", PLAIN)
def test_none_of_them_changes_under_existing_weights(clickd, key):
    message = clickd.error("predict", MODEL, ROWS, f"--set={key}={PLAIN[key]}", status=2)
    assert "differs" in message and key.rpartition(".")[2] in message


def test_histories_that_are_scored_together_go_back_as_far_as_the_shortest(clickd):
    rows = "price,item,genre,items,genres\n9,1,a,3|2|1,b\n9,1,a,1,b\n9,1,a,3,b\n"
    longer, newest, oldest = clickd.predict(MODEL, "-", input=rows)
    assert longer == newest != oldest
