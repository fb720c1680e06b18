"""What one pass with the default settings reaches on real click logs."""

import pytest

from support.program import ROOT

EXAMPLES = ROOT / "ops" / "examples"
ARCHITECTURES = ["deepfm", "wide_deep"]

CRITEO = """
data: {columns: [label, I1..I13, C1..C26]}
features: [{name: I1..I13, type: number, transform: log}, {name: C1..C26, type: id}]
train: {batch_size: 64}
"""

AVAZU_IDS = [
    *("C1", "banner_pos", "site_id", "site_domain", "site_category", "app_id", "app_domain"),
    *("app_category", "device_id", "device_ip", "device_model", "device_type"),
    *("device_conn_type", "C14..C21"),
]
AVAZU = f"""
data: {{label: click}}
features: [{", ".join(f"{{name: {name}, type: id}}" for name in AVAZU_IDS)}]
train: {{batch_size: 64}}
"""


def train(clickd, config, architecture, data):
    (clickd.folder / "config.yaml").write_text(config)
    choice = f"--set=model.type={architecture}"
    return clickd.json("train", "-c", "config.yaml", choice, data, "--out", "model")


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_one_pass_over_criteo_predicts_its_test_set(clickd, real_data, architecture):
    train(clickd, CRITEO, architecture, real_data / "criteo" / "train.tsv.gz")
    result = clickd.json("eval", "model", real_data / "criteo" / "test.tsv.gz")
    assert result["examples"] == 5015
    assert result["auc"] >= 0.745
    assert result["logloss"] <= 0.472


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_avazu_is_predicted_before_it_is_learned(clickd, real_data, architecture):
    result = train(clickd, AVAZU, architecture, real_data / "avazu" / "stream.csv.gz")
    assert result["examples"] == 43253
    assert result["auc"] >= 0.700


@pytest.mark.parametrize("example", ["criteo", "avazu"])
def test_an_example_config_has_the_settings_measured_here(clickd, example):
    config = {"criteo": CRITEO, "avazu": AVAZU}[example]
    (clickd.folder / "measured.yaml").write_text(f"name: {example}{config}")
    numbered = [f"{letter}{number}" for letter in "IC" for number in range(1, 27)]
    header = ",".join(["label", "click", *AVAZU_IDS[1:-1], *numbered])
    clickd.run("train", "-c", "measured.yaml", "-", "--out", "measured", input=header)
    clickd.run("train", "-c", EXAMPLES / f"{example}.yaml", "-", "--out", "example", input=header)
    assert clickd.json("inspect", "example") == clickd.json("inspect", "measured")


def test_the_criteo_example_reads_the_terabyte_logs_as_downloaded(clickd, real_data):
    data = real_data / "formats" / "day_0.gz"
    result = clickd.json("train", "-c", EXAMPLES / "criteo.yaml", data, "--out", "model")
    assert (result["examples"], result["step"]) == (1000, 16)
