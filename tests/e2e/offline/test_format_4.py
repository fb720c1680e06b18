"""The settings that came with checkpoint format 4. Their arithmetic is a golden case."""

import numpy as np
import pytest

from support.checkpoint import read_manifest
from support.program import ROOT

FIXTURE = ROOT / "tests" / "fixtures" / "checkpoint-4"
MODEL, ROWS = FIXTURE / "model", FIXTURE / "rows.csv"
PLAIN = {
    "features.price.scale": 1,
    "features.items.attention": "null",
    "features.genres.attention": "null",
    "model.attention_activation": "relu",
}


def test_a_checkpoint_of_format_4_still_opens(clickd_on_each_device):
    assert read_manifest(MODEL)["format"] == 4
    scores = clickd_on_each_device.predict(MODEL, ROWS)
    assert scores == pytest.approx(np.loadtxt(FIXTURE / "scores.txt"), abs=1e-6)


@pytest.mark.parametrize("kept", [None, *PLAIN])
def test_only_a_model_that_needs_format_4_is_written_in_it(clickd, tmp_path, kept):
    flags = [f"--set={key}={value}" for key, value in PLAIN.items() if key != kept]
    clickd.run("train", "-c", FIXTURE / "config.yaml", ROWS, "--out=model", *flags)
    assert read_manifest(tmp_path / "model")["format"] == (4 if kept else 2)


@pytest.mark.parametrize("key", PLAIN)
def test_none_of_them_changes_under_existing_weights(clickd, key):
    message = clickd.error("predict", MODEL, ROWS, f"--set={key}={PLAIN[key]}", status=2)
    assert "differs" in message and key.rpartition(".")[2] in message


def test_histories_that_are_scored_together_go_back_as_far_as_the_shortest(clickd):
    rows = "price,item,genre,items,genres\n9,1,a,3|2|1,b\n9,1,a,1,b\n9,1,a,3,b\n"
    longer, newest, oldest = clickd.predict(MODEL, "-", input=rows)
    assert longer == newest != oldest
