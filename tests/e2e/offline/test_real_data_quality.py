"""What the example configs, which leave training at its defaults, reach on real data."""

from pathlib import Path

import pytest

from support.program import ROOT, sanitized

EXAMPLES = ROOT / "ops" / "examples"

# The best AUC and logloss of Vowpal Wabbit 9.10 and 9.11 on the same rows and features.
WABBIT_ON_CRITEO, WABBIT_ON_AVAZU = (0.7505, 0.4661), (0.7110, 0.4128)


def train(clickd, example, data, *settings):
    flags = [f"--set={setting}" for setting in ("runtime.threads=1", *settings)]
    return clickd.json("train", "-c", EXAMPLES / f"{example}.yaml", data, "--out=model", *flags)


def assert_lower_precisions_keep_the_auc(clickd, data, full):
    """AVX2's int8 has coarser weights."""
    sets = ["auto", "avx2"] if "avx2" in Path("/proc/cpuinfo").read_text() else ["auto"]
    for precision, instructions in [("bf16", "auto"), *(("int8", name) for name in sets)]:
        flags = (
            f"--set=runtime.precision={precision}",
            f"--set=runtime.instructions={instructions}",
        )
        lower = clickd.json("eval", "model", data, *flags)
        assert lower["logloss"] != full["logloss"]
        assert abs(lower["auc"] - full["auc"]) < 0.001
        assert abs(lower["calibration"] - full["calibration"]) < 0.002


def on_criteo(clickd, real_data, *settings):
    train(clickd, "criteo", real_data / "criteo" / "train.tsv.gz", *settings)
    result = clickd.json("eval", "model", real_data / "criteo" / "test.tsv.gz")
    assert result["examples"] == 5015
    return result


def test_the_defaults_beat_vowpal_wabbit_on_criteos_test_set_in_every_precision(clickd, real_data):
    full = on_criteo(clickd, real_data)
    assert full["auc"] > WABBIT_ON_CRITEO[0]
    assert full["logloss"] < WABBIT_ON_CRITEO[1]
    assert_lower_precisions_keep_the_auc(clickd, real_data / "criteo" / "test.tsv.gz", full)
    for precision in ("bf16", "fp16"):
        half = on_criteo(clickd, real_data, f"train.precision={precision}")
        assert 0 < abs(half["auc"] - full["auc"]) <= 0.001


def test_the_defaults_beat_vowpal_wabbit_on_avazu_before_it_is_learned(clickd, real_data):
    result = train(clickd, "avazu", real_data / "avazu" / "stream.csv.gz")
    assert result["examples"] == 43253
    assert result["auc"] > WABBIT_ON_AVAZU[0]
    assert result["logloss"] < WABBIT_ON_AVAZU[1]
    in_int8 = train(
        clickd, "avazu", real_data / "avazu" / "stream.csv.gz", "runtime.precision=int8"
    )
    assert 0 < abs(in_int8["auc"] - result["auc"]) < 0.001
    assert in_int8["digest"] == result["digest"]


@pytest.mark.parametrize(
    ("architecture", "least"), [("wide_deep", 0.745), ("dlrm", 0.740), ("dcn_v2", 0.740)]
)
def test_one_pass_over_criteo_predicts_its_test_set(clickd, real_data, architecture, least):
    result = on_criteo(clickd, real_data, f"model.type={architecture}")
    assert result["auc"] >= least
    assert result["logloss"] <= 0.472
    assert_lower_precisions_keep_the_auc(clickd, real_data / "criteo" / "test.tsv.gz", result)


def test_wide_deep_predicts_avazu_before_it_is_learned(clickd, real_data):
    data = real_data / "avazu" / "stream.csv.gz"
    assert train(clickd, "avazu", data, "model.type=wide_deep")["auc"] >= 0.700


@pytest.mark.parametrize(("optimizer", "least"), [("sgd", 0.69), ("rmsprop", 0.73), ("ftrl", 0.73)])
def test_the_other_optimizers_learn_criteo_at_their_defaults(clickd, real_data, optimizer, least):
    types = [f"train.{key}.type={optimizer}" for key in ("optimizer", "embedding_optimizer")]
    assert on_criteo(clickd, real_data, "model.type=dcn_v2", *types)["auc"] >= least


def test_din_predicts_the_next_review_after_two_passes(clickd, real_data):
    if sanitized():
        pytest.skip("takes minutes under the sanitizers, and smaller tests run the same code")
    train(clickd, "amazon", real_data / "amazon-beauty" / "train.csv.gz")
    result = clickd.json("eval", "model", real_data / "amazon-beauty" / "test.csv.gz")
    assert result["examples"] == 44726
    assert result["auc"] >= 0.785
    assert_lower_precisions_keep_the_auc(
        clickd, real_data / "amazon-beauty" / "test.csv.gz", result
    )


def test_the_criteo_example_reads_the_terabyte_logs_as_downloaded(clickd, real_data):
    result = train(clickd, "criteo", real_data / "formats" / "day_0.gz")
    assert (result["examples"], result["step"]) == (1000, 32)
