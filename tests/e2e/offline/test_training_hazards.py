"""Data that would ruin a model trains as well as plain data, or is refused."""

import json

import numpy as np
import pytest
from made_up import CONFIG as SMALL_CONFIG
from made_up import clicks, training_error

from support.known_rates import CONFIG, Market, write


def train(clickd, columns, *flags, config=CONFIG, **options):
    (clickd.folder / "config.yaml").write_text(config)
    write(clickd.folder / "train.csv", columns)
    return clickd.run("train", "-c", "config.yaml", "train.csv", "--out=model", *flags, **options)


def in_order(columns, order):
    return {name: values[order] for name, values in columns.items()}


@pytest.fixture
def market(tmp_path):
    market = Market(0.2)
    write(tmp_path / "test.csv", market.examples(1000))
    return market


def weighted_scores(clickd, columns, weights):
    train(clickd, columns | {"weight": weights}, "--set=data.weight=weight")
    return clickd.predict("model", "test.csv")


@pytest.mark.parametrize("factor", [1 / 2000, 1e-20, 1e6])
def test_a_common_factor_on_the_weights_changes_nothing(clickd, market, factor):
    columns = market.examples(2000)
    equal, mixed = np.ones(2000), market.random.uniform(0.5, 2, 2000)
    plain = weighted_scores(clickd, columns, equal)
    assert np.array_equal(weighted_scores(clickd, columns, equal * factor), plain)
    weighted = weighted_scores(clickd, columns, mixed)
    assert weighted_scores(clickd, columns, mixed * factor) == pytest.approx(weighted, abs=1e-3)
    assert weighted != pytest.approx(plain, abs=1e-2)


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("heavy", [1e3, 1e6])
def test_no_one_heavy_example_moves_the_model_much(clickd, market, label, heavy):
    columns, weights = market.examples(5000), np.ones(5000)
    columns["label"][4000] = label
    plain = weighted_scores(clickd, columns, weights)
    weights[4000] = heavy
    scores = weighted_scores(clickd, columns, weights)
    assert scores.mean() == pytest.approx(plain.mean(), rel=0.02)
    assert np.abs(scores - plain).mean() < 0.01


def test_weights_that_recur_count_in_full(clickd, market):
    columns = market.examples(12_000)
    kept = (columns["label"] == 1) | (market.random.random(12_000) < 0.1)
    sampled = in_order(columns, kept)
    scores = weighted_scores(clickd, sampled, np.where(sampled["label"] == 1, 1, 10))
    assert scores.mean() == pytest.approx(market.rate, rel=0.1)


ORDERS = {
    "clicks last": lambda labels: np.argsort(labels, kind="stable"),
    "clicks first": lambda labels: np.argsort(-labels, kind="stable"),
    "each day by itself": lambda labels: np.lexsort((labels, np.arange(len(labels)) // 500)),
    "the last rows alone": lambda labels: np.lexsort((labels, np.minimum(np.arange(6000), 5100))),
}


@pytest.mark.parametrize("order", ORDERS)
def test_rows_sorted_by_label_give_no_checkpoint_unless_they_are_shuffled(clickd, market, order):
    columns = market.examples(6000)
    sorted_columns = in_order(columns, ORDERS[order](columns["label"]))
    message = train(clickd, sorted_columns, status=1).stderr
    assert "sorted by label" in message and "train.shuffle" in message
    assert not list(clickd.folder.glob("model*"))
    train(clickd, sorted_columns, "--set=train.shuffle=true")
    shuffled = clickd.json("eval", "model", "test.csv")
    train(clickd, columns)
    assert shuffled["auc"] == pytest.approx(
        clickd.json("eval", "model", "test.csv")["auc"], abs=0.02
    )


def test_a_log_whose_last_clicks_are_missing_is_refused_before_that_does_much_harm(clickd, market):
    columns = market.examples(10_000)
    columns["label"][-150:] = 0
    train(clickd, columns)
    assert clickd.predict("model", "test.csv").mean() == pytest.approx(market.rate, rel=0.15)
    columns["label"][-400:] = 0
    assert "labels are still to come" in train(clickd, columns, status=1).stderr


def test_rare_clicks_that_come_in_bursts_are_not_taken_for_sorted(clickd, market):
    labels = np.arange(6000) % 1000 >= 992
    train(clickd, market.impressions(6000) | {"label": labels.astype(int)})
    assert clickd.json("inspect", "model")["step"] == 94


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        (["model.hidden=[]", "model.dropout=0.5"], "model.dropout"),
        (["model.hidden=[]", "model.batch_norm=true"], "model.batch_norm"),
        (["model.hidden=[]", "model.activation=prelu"], "model.activation"),
        (["model.batch_norm=true", "train.batch_size=7"], "train.batch_size"),
        (["model.activation=dice", "train.batch_size=4"], "train.batch_size"),
    ],
)
def test_a_setting_that_cannot_act_is_refused(clickd, settings, named):
    flags = [f"--set={setting}" for setting in settings]
    assert named in training_error(clickd, clicks(20), *flags, config=SMALL_CONFIG, status=2)


def priced(random, count, unit):
    """Cheap and dear offers are clicked, and those between are not."""
    level = random.uniform(-3, 3, count)
    chances = np.where(np.abs(level) > 2, 0.6, 0.08)
    return {
        "label": (random.random(count) < chances).astype(int),
        "ad": random.integers(0, 50, count),
        "price": unit * np.exp(level),
    }


@pytest.mark.parametrize("unit", [1e-12, 1, -20, 1e25])
def test_a_price_of_any_magnitude_is_learned_as_well_as_its_buckets(clickd, tmp_path, unit):
    random = np.random.default_rng(1)
    columns = priced(random, 8000, unit)
    write(tmp_path / "test.csv", priced(random, 4000, unit))
    guessed = clickd.run("init", write(tmp_path / "sample.csv", columns)).stdout
    assert "{name: price, type: number, transform: auto}" in guessed
    entropies = []
    for flags in ([], ["--set=features.price.transform=bucket"]):
        train(clickd, columns, *flags, config=guessed)
        entropies.append(clickd.json("eval", "model", "test.csv")["normalized_entropy"])
    assert entropies[0] < min(entropies[1] + 0.005, 0.8)


def test_a_number_whose_values_share_one_bucket_is_learned_too(clickd, tmp_path):
    def latitudes(count):
        north = random.random(count)
        return {"label": (random.random(count) < north).astype(int), "latitude": 52 + north}

    random = np.random.default_rng(1)
    write(tmp_path / "test.csv", latitudes(2000))
    train(clickd, latitudes(8000), config="features: [{name: latitude, type: number}]")
    assert clickd.json("eval", "model", "test.csv")["normalized_entropy"] < 0.76  # at best 0.72


def test_hundreds_of_numbers_do_not_upset_the_default_model(clickd):
    random = np.random.default_rng(1)
    columns = {f"n{i}": random.integers(0, 50, 640) for i in range(300)}
    columns["label"] = (random.random(640) < 0.1).astype(int)
    done = train(clickd, columns, "--json", config="features: [{name: n0..n299, type: number}]")
    assert json.loads(done.stdout)["logloss"] < 0.5  # 0.33 is the best possible
