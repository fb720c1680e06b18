"""clickd init follows a column which says that rows without a click were sampled."""

import numpy as np
import pandas as pd
import pytest
import yaml

RANDOM = np.random.default_rng(1)
LOG = pd.DataFrame({"click": RANDOM.binomial(1, 0.2, 4000), "ad": RANDOM.integers(5, size=4000)})


def guess(clickd, **columns):
    """Each column is given as its value with a click, and without. Returns the keys of `data`."""
    table = LOG.assign(**{name: np.where(LOG.click, *pair) for name, pair in columns.items()})
    table.to_csv(clickd.folder / "log.csv", index=False)
    (clickd.folder / "config.yaml").write_text(text := clickd.run("init", "log.csv").stdout)
    config = yaml.safe_load(text)
    assert [feature["name"] for feature in config["features"]] == ["ad"]
    assert config["data"].pop("label") == "click"
    return config["data"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("sampling_weight", (1, 10)),
        ("weight", (1, 10)),
        ("w", (1, 2)),
        ("inv_prob", (1, 10)),
        ("x", (1, 12.5)),
        ("sample_rate", (1, 10)),
        ("wt", (1, RANDOM.choice([10, 20], len(LOG)))),
    ],
)
def test_a_weight_of_the_rows_without_a_click_is_the_weight(clickd, name, values):
    assert guess(clickd, **{name: values}) == {"weight": name}


@pytest.mark.parametrize(
    ("name", "values"), [("sample_rate", (1, 0.1)), ("p", (1, 0.1)), ("sampling_pct", (100, 10))]
)
def test_a_share_of_the_rows_without_a_click_is_the_rate(clickd, name, values):
    assert guess(clickd, **{name: values}) == {"negative_sample_rate": 0.1}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("w", (1, 0)),
        ("x", (2, 1)),
        ("x", (1, 2)),
        ("event_code", (1, 10)),
        ("reward", (1, 0.1)),
        ("class_weight", (10, 1)),
    ],
)
def test_a_copy_of_the_label_is_no_trace_of_sampling(clickd, name, values):
    assert guess(clickd, **{name: values}) == {}


@pytest.mark.parametrize("names", [["w", "rate"], ["rate", "w"], ["rate", "sample_weight"]])
def test_scores_are_those_of_the_full_traffic_even_with_two_traces(clickd, names):
    guess(clickd, **{name: (1, 0.1 if name == "rate" else 10) for name in names})
    flags = ["--set=model.hidden=[4]", "--set=train.batch_size=16"]
    clickd.run("train", "-c", "config.yaml", "log.csv", "--out", "model", *flags)
    full_rate = LOG.click.sum() / np.where(LOG.click, 1, 10).sum()
    assert clickd.predict("model", "log.csv").mean() == pytest.approx(full_rate, rel=0.3)
