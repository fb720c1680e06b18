"""Rows that come one country after another, as partition folders do."""

import numpy as np
import pandas as pd
import pytest

CONFIG = """\
features: [{name: country, type: id}, {name: item, type: id}]
model: {dim: 4, hidden: [16]}
"""


def write_log(clickd, name, rates, seed, by_country=True):
    draw = np.random.default_rng(seed)
    country = draw.integers(0, len(rates), 60_000)
    country = np.sort(country) if by_country else country
    log = {
        "label": (draw.random(len(country)) < np.take(rates, country)).astype(int),
        "country": country,
        "item": draw.integers(0, 50, len(country)),
    }
    pd.DataFrame(log).to_csv(clickd.folder / name, index=False)
    (clickd.folder / "config.yaml").write_text(CONFIG)


def test_an_order_that_spoils_the_level_is_refused_and_shuffling_mends_it(clickd):
    rates = [0.08, 0.04, 0.02, 0.01]
    write_log(clickd, "sorted.csv", rates, seed=1)
    write_log(clickd, "test.csv", rates, seed=2, by_country=False)
    words = ("train", "-c", "config.yaml", "sorted.csv", "--out", "model")
    message = clickd.error(*words)
    assert "sorted by country" in message and "set train.shuffle: true" in message
    assert not (clickd.folder / "model").exists()
    clickd.run(*words, "--set=train.shuffle=false")
    assert clickd.json("eval", "model", "test.csv")["calibration"] < 0.8
    clickd.run(*words, "--set=train.shuffle=true")
    assert clickd.json("eval", "model", "test.csv")["calibration"] == pytest.approx(1, abs=0.1)


def test_an_order_that_does_no_harm_passes(clickd):
    write_log(clickd, "sorted.csv", [0.03] * 4, seed=3)
    clickd.run("train", "-c", "config.yaml", "sorted.csv", "--out", "model")
    assert clickd.json("eval", "model", "sorted.csv")["calibration"] == pytest.approx(1, abs=0.1)


def test_a_rate_that_only_drifts_in_time_passes(clickd):
    write_log(clickd, "sorted.csv", [0.08, 0.04, 0.02, 0.01], seed=1)
    (clickd.folder / "config.yaml").write_text(CONFIG.replace("{name: country, type: id}, ", ""))
    assert clickd.json("train", "-c", "config.yaml", "sorted.csv", "--out", "model")["step"] > 0
