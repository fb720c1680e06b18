"""What the example configs, which leave training at its defaults, reach on real data."""

import gzip
from pathlib import Path
from statistics import fmean

import pytest

from support.program import ROOT, sanitized

EXAMPLES = ROOT / "ops" / "examples"

# The best logloss of Vowpal Wabbit 9.10 and 9.11 on the same rows and features.
WABBIT_ON_CRITEO, WABBIT_ON_AVAZU = 0.4661, 0.4128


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
    assert full["auc"] >= 0.759
    assert full["logloss"] < WABBIT_ON_CRITEO
    assert_lower_precisions_keep_the_auc(clickd, real_data / "criteo" / "test.tsv.gz", full)


def test_training_in_16_bits_loses_no_auc_on_criteo(clickd, real_data):
    """Any change of rounding moves one run as far as another seed does, so this takes means."""

    def mean_auc(precision):
        runs = [(f"train.precision={precision}", f"train.seed={seed}") for seed in range(1, 5)]
        return fmean(on_criteo(clickd, real_data, *settings)["auc"] for settings in runs)

    full = mean_auc("fp32")
    for precision in ("bf16", "fp16"):
        assert 0 < abs(mean_auc(precision) - full) <= 0.001


def test_the_defaults_beat_vowpal_wabbit_on_avazu_before_it_is_learned(clickd, real_data):
    result = train(clickd, "avazu", real_data / "avazu" / "stream.csv.gz")
    assert result["examples"] == 43253
    assert result["auc"] >= 0.716
    assert result["logloss"] < WABBIT_ON_AVAZU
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


def test_the_linear_model_is_level_with_vowpal_wabbit(clickd, real_data):
    linear = ["model.type=wide_deep", "model.hidden=[]"]
    assert on_criteo(clickd, real_data, *linear)["auc"] >= 0.755
    assert train(clickd, "avazu", real_data / "avazu" / "stream.csv.gz", *linear)["auc"] >= 0.710


@pytest.mark.parametrize(("label", "least"), [("is_click", 0.734), ("is_like", 0.848)])
def test_kuairands_first_rows_predict_the_rest(clickd, real_data, tmp_path, label, least):
    with gzip.open(real_data / "kuairand" / "stream.csv.gz", "rt") as file:
        header, *lines = file
    (tmp_path / "first.csv").write_text(header + "".join(lines[:180_000]))
    (tmp_path / "rest.csv").write_text(header + "".join(lines[180_000:]))
    train(clickd, "kuairand", "first.csv", f"data.label={label}")
    assert clickd.json("eval", "model", "rest.csv")["auc"] >= least


def test_wide_deep_predicts_avazu_before_it_is_learned(clickd, real_data):
    data = real_data / "avazu" / "stream.csv.gz"
    assert train(clickd, "avazu", data, "model.type=wide_deep")["auc"] >= 0.700


@pytest.mark.parametrize(("optimizer", "least"), [("sgd", 0.69), ("rmsprop", 0.73), ("ftrl", 0.73)])
def test_the_other_optimizers_learn_criteo_at_their_defaults(clickd, real_data, optimizer, least):
    types = [f"train.{key}.type={optimizer}" for key in ("optimizer", "embedding_optimizer")]
    assert on_criteo(clickd, real_data, "model.type=dcn_v2", *types)["auc"] >= least


def test_din_predicts_the_next_review_after_one_pass(clickd, real_data):
    if sanitized():
        pytest.skip("takes minutes under the sanitizers, and smaller tests run the same code")
    train(clickd, "amazon", real_data / "amazon-beauty" / "train.csv.gz")
    result = clickd.json("eval", "model", real_data / "amazon-beauty" / "test.csv.gz")
    assert result["examples"] == 44726
    assert result["auc"] >= 0.802
    assert_lower_precisions_keep_the_auc(
        clickd, real_data / "amazon-beauty" / "test.csv.gz", result
    )


def test_the_criteo_example_reads_the_terabyte_logs_as_downloaded(clickd, real_data):
    result = train(clickd, "criteo", real_data / "formats" / "day_0.gz")
    assert (result["examples"], result["step"]) == (1000, 16)
