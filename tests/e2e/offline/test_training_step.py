"""Micro-batches, 16 bits, sampling and added features: what each may change, and what not."""

import random

import numpy as np
import pytest
from made_up import CONFIG, HEADER, click_lines, clicks, load_and_save, train, training_error
from runs import sets

from support.checkpoint import Checkpoint, read_manifest

FEATURES = """\
features:
  - {name: user, type: id}
  - {name: price, type: number, transform: log}
  - {name: ad, type: id}
  - {name: tags, type: sequence, target: ad}
"""
MODELS = {
    "wide_deep": "type: wide_deep",
    "deepfm": "type: deepfm, activation: prelu",
    "din": "type: din, attention: [6]",
    "dlrm": "type: dlrm, bottom: [5]",
    "dcn_v2": "type: dcn_v2",
    "dcn_v2 of low rank": "type: dcn_v2, cross_rank: 3, structure: stacked",
}


def noisy_config(architecture, features=FEATURES):
    noise = "batch_norm: true, dropout: 0.3"
    return f"{features}model: {{{MODELS[architecture]}, dim: 4, hidden: [12, 6], {noise}}}\n"


@pytest.mark.parametrize("architecture", MODELS)
@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_micro_batches_change_no_bit_on_the_cpu(clickd, architecture, precision):
    def report(**keys):
        flags = sets(batch_size=1024, precision=precision, clip_norm=0.1, **keys)
        return train(clickd, clicks(2500), *flags, config=noisy_config(architecture))

    whole = report()
    assert whole["step"] == 3
    assert report(micro_batches=2) == whole
    assert report(micro_batches=7) == whole
    assert report(memory_budget="64KiB") == whole


def test_micro_batches_of_one_row_change_no_bit(clickd):
    assert train(clickd, clicks(50), *sets(micro_batches=16)) == train(clickd, clicks(50))


def test_micro_batches_change_only_the_last_digits_on_any_device(clickd_on_each_device):
    def scores(parts):
        flags = sets(batch_size=256, micro_batches=parts, optimizer="{type: sgd}")
        train(clickd_on_each_device, clicks(600), *flags, config=noisy_config("din"))
        return clickd_on_each_device.predict("model", "-", input=clicks(50))

    assert scores(3) == pytest.approx(scores(1), abs=1e-5)


def test_a_memory_budget_bounds_what_a_large_batch_takes(clickd):
    (clickd.folder / "config.yaml").write_text(CONFIG)
    (clickd.folder / "data.csv").write_text(clicks(16384))

    def peak(**keys):
        flags = ["--set=model.hidden=[512]", *sets(batch_size=16384, **keys)]
        return clickd.peak_mib("train", "-c", "config.yaml", "data.csv", "--out=model", *flags)

    layer_mib = 16384 * 512 * 4 / 2**20
    assert peak() - peak(memory_budget="4MiB") > 1.5 * layer_mib


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_reported_scores_are_servings_despite_dropout_and_normalisation(clickd, precision):
    lines, flags = click_lines(192), sets(batch_size=64, precision=precision)
    train(clickd, HEADER + "".join(lines[:128]), *flags, config=noisy_config("din"))
    served = clickd.predict("model", "-", input=HEADER + "".join(lines[128:]))
    train(clickd, clicks(192), *flags, "--scores=scores", config=noisy_config("din"))
    assert np.array_equal(np.loadtxt(clickd.folder / "scores", np.float32)[128:], served)


@pytest.mark.parametrize("activation", ["relu", "prelu", "dice"])
def test_deep_normalised_layers_learn_from_ids_that_are_all_new(clickd_on_each_device, activation):
    model = f"{{hidden: {[4] * 12}, batch_norm: true, activation: {activation}}}"
    config = f"features: [{{name: ad, type: id}}]\nmodel: {model}\n"
    assert train(clickd_on_each_device, clicks(32), config=config)["step"] == 1
    saved = Checkpoint.read(clickd_on_each_device.folder / "model")
    assert saved.table("ad")["vector.sum"].max() < 1
    assert set(saved.tensors["dense/deep.11.norm.running_var"]) == {1}


def test_sampled_negatives_give_the_click_rate_of_the_full_traffic(clickd):
    draw = random.Random(2)
    labels = [int(draw.random() < 0.05) for _ in range(100_000)]
    kept = [label for label in labels if label or draw.random() < 0.1]
    config = "data: {negative_sample_rate: 0.1}\nfeatures: [{name: ad, type: id}]\n"
    data = "label,ad\n" + "".join(f"{label},1\n" for label in kept)
    train(clickd, data, *sets(batch_size=128, epochs=1), config=config)
    assert clickd.predict("model", "-", input="ad\n1\n")[0] == pytest.approx(0.05, abs=0.01)
    measured = clickd.json("eval", "model", "-", "--set=data.negative_sample_rate=0.1", input=data)
    assert measured["calibration"] == pytest.approx(1, abs=0.2)


def test_the_loss_scale_comes_down_until_gradients_fit(clickd_on_each_device):
    clickd = clickd_on_each_device
    report = train(clickd, clicks(640), *sets(precision="fp16", loss_scale=2**30))
    scale = read_manifest(clickd.folder / "model")["loss_scale"]["scale"]
    assert 5 < report["steps_skipped"] < 20
    assert (scale, report["step"]) == (
        2 ** (30 - report["steps_skipped"]),
        40 - report["steps_skipped"],
    )


def test_the_loss_scale_doubles_after_2000_good_steps(clickd):
    train(clickd, clicks(2003), *sets(precision="fp16", loss_scale=4, batch_size=1))
    assert read_manifest(clickd.folder / "model")["loss_scale"] == {"scale": 8, "steps": 3}


@pytest.mark.bulky
def test_fp16_keeps_up_with_fp32_when_activations_pass_65504(clickd):
    """Every 200th price is a million, with no transform."""
    lines = [line.split(",") for line in click_lines(768)]
    for number, cells in enumerate(lines):
        cells[2] = "1e6" if number % 200 == 199 else "0.5"
    data = HEADER + "".join(map(",".join, lines))
    model = (
        f"--set=model.hidden={[1024] * 7}",
        "--set=features.1={name: price, type: number, transform: none}",
    )

    def outcome(precision):
        flags = sets(precision=precision, batch_size=64, loss_scale=2**26)
        flags += ["--set=train.optimizer={lr: 0.0001}", "--set=model.type=wide_deep"]
        report = train(clickd, data, *model, *flags)
        return report, clickd.json("eval", "model", "-", input=data)["auc"]

    (half, half_auc), (full, full_auc) = outcome("fp16"), outcome("fp32")
    assert full["steps_skipped"] == 0 < half["steps_skipped"] < 5
    assert half["steps_in_fp32"] == 3
    assert half["loss_scale"] == 2 ** (26 - half["steps_skipped"])
    assert full_auc > 0.7
    assert half_auc == pytest.approx(full_auc, abs=0.003)


MORE_FEATURES = """\
features:
  - {name: site, type: id, context: true}
  - {name: age, type: number}
  - {name: seen, type: sequence, target: site}
  - {name: tags, type: sequence, target: ad}
  - {name: user_x_ad, type: cross, of: [user, ad], use: both}
  - {name: user, type: id}
  - {name: price, type: number, transform: log}
  - {name: ad, type: id}
"""


def with_more_columns(count):
    """The new column `site` gives the label away."""
    lines = (f"{line.rstrip()},s{line[0]},0.5,s0|s7\n" for line in click_lines(count))
    return f"{HEADER.rstrip()},site,age,seen\n{''.join(lines)}"


@pytest.mark.parametrize("architecture", MODELS)
def test_added_features_change_no_score_until_they_are_learned(clickd, architecture):
    old = train(clickd, clicks(512), *sets(batch_size=64), config=noisy_config(architecture))
    more, data = noisy_config(architecture, MORE_FEATURES), with_more_columns(4096)
    grown = load_and_save(clickd, "model", "grown", config=more)
    assert (grown["step"], grown["rows"]) == (old["step"], old["rows"])
    before = clickd.predict("model", "-", input=data)
    assert clickd.predict("grown", "-", input=data) == pytest.approx(before, abs=1e-6)
    train(clickd, data, "--from=model", config=more, out="learned")
    assert clickd.json("eval", "learned", "-", input=data)["auc"] > 0.9


@pytest.mark.parametrize("architecture", ["wide_deep", "dlrm", "dcn_v2"])
def test_a_first_deep_feature_changes_no_score_until_it_is_learned(clickd, architecture):
    wide = f"model: {{type: {architecture}}}\nfeatures:\n  - {{name: ad, type: id, use: wide}}\n"
    more, data = wide + "  - {name: price, type: number, transform: log}\n", clicks(64)
    train(clickd, data, config=wide)
    load_and_save(clickd, "model", "grown", config=more)
    before = clickd.predict("model", "-", input=data)
    assert np.array_equal(clickd.predict("grown", "-", input=data), before)
    train(clickd, data, "--from=grown", config=more, out="learned")
    assert Checkpoint.read(clickd.folder / "learned").tensors["dense/deep.out.weight"].any()


def test_an_added_wider_table_leaves_every_old_tensor_and_its_state(clickd):
    train(clickd, clicks(64), "--set=model.type=wide_deep")
    more = CONFIG.replace("features:\n", "features:\n  - {name: site, type: id, dim: 9}\n")
    load_and_save(clickd, "model", "grown", config=more)
    old, grown = (Checkpoint.read(clickd.folder / name) for name in ("model", "grown"))
    for table in ("user", "ad", "tags"):
        np.testing.assert_equal(grown.table(table), old.table(table))
    for name, values in old.file("dense").items():
        kept = grown.file("dense")[name]
        assert np.array_equal(kept[:, 9:] if name.startswith("deep.0.weight") else kept, values)
    assert not grown.tensors["dense/deep.0.weight"][:, :9].any()


def test_an_added_feature_cannot_give_vectors_to_a_table_without_them(clickd):
    wide = "features:\n  - {name: ad, type: id, use: wide}\n"
    train(clickd, clicks(1), config=wide)
    more = wide + "  - {name: user, type: id, table: ad}\n"
    message = training_error(clickd, HEADER, "--from=model", config=more, status=2)
    assert "ad differs in its table, which only the wide part has read" in message


def test_a_feature_cannot_be_removed_from_a_checkpoint(clickd):
    train(clickd, clicks(1))
    fewer = CONFIG.replace("  - {name: ad, type: id}\n", "")
    message = training_error(clickd, HEADER, "--from=model", config=fewer, status=2)
    assert "the feature ad is missing, and features can only be added" in message
